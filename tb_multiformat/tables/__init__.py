"""The reading rules: from a table to runs. Pure functions that know nothing of files or tools."""
