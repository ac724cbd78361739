"""Bytes to text, in one place."""

from __future__ import annotations

import webencodings

from tb_multiformat.formats.lines import count_lines
from tb_multiformat.model.notice import Fix, Notice, UnreadableError, set_in_settings

_CAUSE = "is not UTF-8 text"
_REMEDY = "save it as UTF-8, or " + set_in_settings("encoding")
_AS_CP1252 = Fix("encoding", "cp1252", "Read it as Western European Windows text")
_AS_UTF16 = Fix("encoding", "utf-16-le", "Read it as UTF-16 without a byte-order mark")


def decode(data: bytes) -> str:
    """For a document, which one bad byte spoils."""
    try:
        return str(webencodings.decode(data, webencodings.UTF8, "strict")[0])
    except UnicodeDecodeError:
        raise not_utf8(has_nuls=b"\0" in data[:4]) from None


def decode_lines(data: bytes, first_line: int) -> tuple[str, list[Notice]]:
    """For a log, where a bad byte spoils only its own cell."""
    text = data.decode("utf-8", "replace").replace("\ufeff", "")  # Each appending job adds one.
    if (at := text.find("\ufffd")) < 0:
        return text, []
    line, count = first_line + count_lines(text[:at].encode()), text.count("\ufffd")
    return text, [
        Notice(_CAUSE, _REMEDY, line=line, count=count, kind="not-utf8", fixes=(_AS_CP1252,))
    ]


def not_utf8(*, has_nuls: bool = True) -> UnreadableError:
    return UnreadableError(_CAUSE, _REMEDY, (_AS_UTF16 if has_nuls else _AS_CP1252,))
