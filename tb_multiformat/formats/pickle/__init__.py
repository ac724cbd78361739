"""Pickles, read as inert data: nothing that a file names is imported or called."""
