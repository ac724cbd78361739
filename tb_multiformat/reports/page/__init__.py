"""What the Compare page shows, as plain data, in TensorBoard and in a report."""
