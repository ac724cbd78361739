"""Schedules reads, and publishes immutable snapshots."""
