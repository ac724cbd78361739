"""HDF5, as h5py and pandas write it."""
