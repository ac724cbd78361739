"""Stand-ins for TensorBoard's accumulators and multiplexers."""
