"""Lists, stamps and opens files, locally or through fsspec."""
