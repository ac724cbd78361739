"""Event files, read with the same answers as TensorBoard's Python loader, and faster."""
