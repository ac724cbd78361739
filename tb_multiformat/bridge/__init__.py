"""Everything that imports TensorBoard."""
