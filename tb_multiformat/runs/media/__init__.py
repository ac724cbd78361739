"""Finds each run's images, audio and notes, by the names of files alone."""
