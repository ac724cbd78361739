"""Templates with fields in braces: one takes a path apart, and one puts a run's name together."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from tb_multiformat.model.hparams import spelled_value
from tb_multiformat.model.run import Hparam

_FIELD = re.compile(r"\{([^{}]+)\}")
_PIECE = re.compile(r"(\{[^{}]+\}|\*\*/|\*+)")
_MOST_FIELDS_A_NAME = 10
"""Each one more multiplies the ways in which a long name can fail to match."""


class TemplateError(ValueError):
    """The message says how to write it."""


def _check_braces(text: str) -> None:
    if not _FIELD.search(text) or re.search("[{}]", _FIELD.sub("", text)):
        raise TemplateError('write each field in braces, as in "{method}/seed{seed}"')


@dataclass(frozen=True)
class PathTemplate:
    """Such as `{method}/{task}/seed{seed}.csv`. It is anchored as a `.gitignore` pattern is."""

    text: str
    fields: tuple[str, ...]
    pattern: re.Pattern[str]

    @classmethod
    def of(cls, text: str) -> PathTemplate:
        _check_braces(text)
        bare = text.removeprefix("./").rstrip("/")
        if any(len(_PIECE.findall(name)) > _MOST_FIELDS_A_NAME for name in bare.split("/")):
            raise TemplateError("use fewer fields in one name")
        fields: list[str] = []
        pattern, was_open = "" if "/" in bare else "(?:[^/]+/)*?", False
        for piece in filter(None, _PIECE.split(bare.lstrip("/"))):
            name, _, kind = piece[1:-1].partition(":")
            is_open = False
            if piece == "**/":
                pattern += "(?:[^/]+/)*?"
            elif piece.startswith("*"):
                pattern, is_open = pattern + "[^/]*", True
            elif not piece.startswith("{"):
                pattern += re.escape(piece)
            elif kind not in ("", "d"):
                raise TemplateError(f"write {{{name}}}, or {{{name}:d}} for digits")
            elif name in fields:
                pattern += f"(?P=f{fields.index(name)})"
            else:
                is_open = not (kind or name == "seed")
                pattern += f"(?P<f{len(fields)}>{'[^/]+?' if is_open else '[0-9]+'})"
                fields.append(name)
            if is_open and was_open:
                raise TemplateError("put some text between two fields, or end one in :d for digits")
            was_open = is_open
        return cls(text, tuple(fields), re.compile(f"{pattern}(?:/|$)"))

    def hparams(self, path: str) -> dict[str, Hparam] | None:
        """None unless it matches the path, or a folder above it."""
        if not (match := self.pattern.match(path)):
            return None
        values = zip(self.fields, match.groups(), strict=True)
        return {k: int(v) if k == "seed" else spelled_value(v) for k, v in values}


@dataclass(frozen=True)
class NameTemplate:
    """Such as `{method}/lr={optim.lr}`."""

    text: str

    @classmethod
    def of(cls, text: str) -> NameTemplate:
        _check_braces(text)
        return cls(text)

    @property
    def fields(self) -> list[str]:
        return _FIELD.findall(self.text)

    def filled(self, value_of: Callable[[str], str]) -> str:
        """A path, so a value's own slashes and the names `.` and `..` are replaced."""
        text = _FIELD.sub(lambda field: value_of(field[1]).replace("/", "_"), self.text)
        return "/".join(part if part.strip(".") else "_" for part in text.strip("/").split("/"))
