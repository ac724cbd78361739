"""Filters on hparams, such as `lr<0.1` and `task=walker*,cheetah*`."""

from __future__ import annotations

import fnmatch
import operator
import re
from dataclasses import dataclass

from tb_multiformat.model.hparams import hparam_text, spelled_value
from tb_multiformat.model.run import Hparam
from tb_multiformat.reports.summary import UnclearNameError

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^<>=]+?)\s*(<=|>=|!=|==|<|>|=)\s*(?![<>=])(.*?)\s*", re.DOTALL)
_COMMA = re.compile(r"(?<!\\),(?![^\[]*\])\s*")
"""One between values: not escaped, and not inside a list such as `[64, 64]`."""


@dataclass(frozen=True)
class Condition:
    """One filter. `=` and `!=` take several values or globs, and `""` stands for no value."""

    key: str
    operator: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Condition:
        if not (match := _CONDITION.fullmatch(text)):
            raise UnclearNameError(f"{text!r} is no filter; write one like 'lr<0.1' or 'model=a,b'")
        key, sign, rest = match.groups()
        values = [each.replace("\\,", ",") for each in _COMMA.split(rest)]
        if sign in _ORDERINGS and (len(values) > 1 or _number(spelled_value(values[0])) is None):
            raise UnclearNameError(f"in {text!r}, {sign} needs one number after it")
        return cls(key, "=" if sign == "==" else sign, tuple(values))

    def __str__(self) -> str:
        return self.key + self.operator + ",".join(v.replace(",", "\\,") for v in self.values)

    @property
    def is_ordering(self) -> bool:
        return self.operator in _ORDERINGS

    def holds(self, value: Hparam | None) -> bool:
        if self.is_ordering:
            number = _number(spelled_value(value) if isinstance(value, str) else value)
            return number is not None and _ORDERINGS[self.operator](number, float(self.values[0]))
        return any(is_match(value, each) for each in self.values) == (self.operator == "=")


def is_match(value: Hparam | None, wanted: str) -> bool:
    """Whether a value is the one typed. `1e-3` is 0.001, and quotes around text are allowed."""
    if value is None:
        return not wanted
    text = hparam_text(value)
    spellings = (wanted, wanted.strip("'\""), hparam_text(spelled_value(wanted)))
    return text in spellings or fnmatch.fnmatchcase(text, wanted.replace("[", "[[]"))


def _number(value: Hparam | None) -> float | None:
    return None if value is None or isinstance(value, bool | str) else value
