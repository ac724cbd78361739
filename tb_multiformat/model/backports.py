"""What the standard library has only from Python 3.11 on."""

from __future__ import annotations

import sys
from collections.abc import Callable
from datetime import datetime

__all__ = ["parse_iso_date", "tomllib"]

parse_iso_date: Callable[[str], datetime]
"""Python 3.10's own refuses a final `Z`, and most fractions of a second."""

if sys.version_info >= (3, 11):
    import tomllib

    parse_iso_date = datetime.fromisoformat
else:
    import tomli as tomllib
    from backports.datetime_fromisoformat import datetime_fromisoformat

    parse_iso_date = datetime_fromisoformat
