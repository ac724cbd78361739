"""The names of our own files, and the parts of any file's name."""

from __future__ import annotations

import posixpath
from functools import lru_cache

EXPORT_FOLDER = ".tb-multiformat"
SETTINGS_FILE = "tb-multiformat.toml"


@lru_cache(maxsize=1 << 14)
def split_name(file: str) -> tuple[str, str]:
    """A file's stem and its lower-case suffix, less any `.gz`. `.log.json` is one suffix."""
    name = file[:-3] if file.lower().endswith(".gz") else file
    stem, suffix = posixpath.splitext(name)
    if suffix.lower() == ".json" and stem.lower().endswith(".log"):
        stem = stem[:-4]
    return stem, suffix.lower()
