"""Scans, follows, caches and samples logdirs, and publishes immutable snapshots of them."""
