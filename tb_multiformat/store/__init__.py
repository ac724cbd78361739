"""Discovers, schedules, watches and merges; publishes immutable snapshots."""
