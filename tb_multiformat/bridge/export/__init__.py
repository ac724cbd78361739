"""Runs as event files."""
