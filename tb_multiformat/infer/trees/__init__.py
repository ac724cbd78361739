"""From nested data, as JSON, HDF5, NumPy files and pickles hold it, to tables."""
