"""Snapshots and event files as one `DataProvider`."""
