"""From snapshots to tables for people."""
