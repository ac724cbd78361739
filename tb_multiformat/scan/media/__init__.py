"""Tells which files of a folder may be a job's media, by their names alone."""
