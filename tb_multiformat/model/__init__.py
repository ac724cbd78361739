"""Frozen types and shared vocabulary. Knows nothing of files or of TensorBoard."""
