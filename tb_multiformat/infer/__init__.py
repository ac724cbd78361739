"""Every guess about a log, as pure functions of names and columns. See docs/reading.md."""
