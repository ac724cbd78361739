"""The scripts and styles of our tabs: a folder for each, and `shared` for what both use."""
