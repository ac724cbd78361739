"""Frozen types. Knows nothing of files or of TensorBoard."""
