"""Turns scanned folders and parsed files into jobs, rows, groups and their media."""
