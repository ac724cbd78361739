"""The scripts and styles of our tabs: a folder for each, and `common` for what both use."""
