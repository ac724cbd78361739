"""A file's stamp, from what a driver says about it. Each driver has names of its own."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from typing import Any

from tb_multiformat.files.disk import Stamp
from tb_multiformat.model.backports import parse_iso_date

Facts = Mapping[str, Any]

_THIS_PROCESS = uuid.uuid4().hex


def _seconds(when: Any) -> float:
    when = parse_iso_date(when) if isinstance(when, str) else when
    return when.timestamp() if isinstance(when, datetime) else float(when)


def _ftp_seconds(when: str) -> float:
    return datetime.strptime(when[:14], "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc).timestamp()


_TIMES: dict[str, Callable[[Any], float]] = {
    "LastModified": _seconds,  # S3
    "mtime": _seconds,  # Google Cloud Storage, SFTP, SMB, HDFS
    "last_modified": _seconds,  # Azure
    "updated": _seconds,
    "modificationTime": lambda milliseconds: milliseconds / 1000,  # WebHDFS
    "modify": _ftp_seconds,
    "Last-Modified": lambda text: parsedate_to_datetime(text).timestamp(),  # HTTP
    "last_commit": lambda commit: commit.date.timestamp(),  # Hugging Face
    "created": _seconds,  # In memory, where a write makes a new file.
}
_VERSIONS = ("ETag", "etag", "blob_id")


def stamp_of(facts: Facts) -> Stamp:
    modified = int(_modified(facts) * 1e9)
    version = next((str(facts[name]) for name in _VERSIONS if facts.get(name)), "")
    if not (version or modified):
        # Any fact may be the one that changes. Or none may, so no cache entry is to be believed.
        version = f"{_THIS_PROCESS} {sorted(facts.items())}"
    return Stamp(int(facts["size"]), modified, modified, version)


def _modified(facts: Facts) -> float:
    for name, to_seconds in _TIMES.items():
        if facts.get(name):
            with contextlib.suppress(ValueError, TypeError):  # Such as FTP's older `Jan 5 12:00`.
                return to_seconds(facts[name])
    return 0.0
