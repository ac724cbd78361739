"""A fix as TOML that can be appended to any settings file."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tb_multiformat.model.notice import Fix
from tb_multiformat.scan.settings import LOGDIR_KEYS

_SPECIAL_IN_GLOB = re.compile(r"[\\*?\[\]]|^[!#]| $")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]|[^\S ]")
"""Controls and odd spaces, which a glob's parser strips, and bytes that were no UTF-8."""


def escape_glob(text: str) -> str:
    return _UNWRITABLE.sub("?", _SPECIAL_IN_GLOB.sub(r"\\\g<0>", text))


def glob_of(within: str, ending: str | None = None) -> str:
    """For just this path, or for the files below it that have this ending."""
    own = f"/{escape_glob(within)}"
    return own if ending is None else f"{own.rstrip('/')}/**/*{escape_glob(ending)}"


def is_for_logdir(fix: Fix) -> bool:
    return fix.key.partition(".")[0] in LOGDIR_KEYS


def snippet(fix: Fix, globs: Sequence[str] = ()) -> str:
    """It starts with a line break, for the file may end without one."""
    setting = f"{fix.key} = {_toml(fix.value)}\n"
    if is_for_logdir(fix):
        return f"\n[[logdir]]\n{setting}"
    return f"\n[[files]]\nglob = {_toml(globs[0] if len(globs) == 1 else globs)}\n{setting}"


def _toml(value: bool | str | Sequence[str]) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return f"[{', '.join(map(_toml, value))}]"
    if "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return f'''"{"".join(map(_escaped, value))}"'''


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    if "\ud800" <= character <= "\udfff":
        return "\ufffd"
    return character if character.isprintable() else f"\\U{ord(character):08X}"
