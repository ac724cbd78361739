"""What the Sources tab shows, as plain data."""
