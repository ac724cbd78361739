"""Walks and watches folders, reads the settings, and asks the layouts what each folder holds."""
