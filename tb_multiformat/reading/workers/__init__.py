"""Worker processes, in which a crash, a hang or a dropped lock cannot harm the caller."""
