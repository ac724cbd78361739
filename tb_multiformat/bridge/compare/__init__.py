"""The Compare page, as a tab and as one file."""
