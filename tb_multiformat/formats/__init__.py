"""Bytes to tables and documents. Libraries are imported on first use: TensorBoard imports us."""
