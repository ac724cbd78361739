"""From nested settings to flat, typed hyperparameters."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tb_multiformat.model import limits
from tb_multiformat.model.run import Hparam, printable

_INTEGER = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?=[.eE])\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_BOOLEANS = {"true": True, "false": False}
_UNSET = frozenset({"", "None", "null"})
_EXACT_INTEGERS = 2**53
_PLAIN_TYPES = (float, int, bool)


def flatten_hparams(settings: Mapping[Any, Any]) -> dict[str, Hparam]:
    """Nested keys join with `.`, a null is unset, and text that spells a value becomes it."""
    flat: dict[str, Hparam] = {}
    _flatten(settings, "", flat, 0)
    return flat


def _flatten(settings: Mapping[Any, Any], prefix: str, flat: dict[str, Hparam], depth: int) -> None:
    limits.NESTING.enforce(depth)
    for key, value in settings.items():
        name = prefix + printable(str(key).strip())
        if type(value) in _PLAIN_TYPES:
            flat[name] = value
            continue
        if type(value) is str:
            flat[name] = spelled_value(printable(value))
            continue
        if isinstance(value, dict) and "value" in value and value.keys() <= {"value", "desc"}:
            value = value["value"]
        if isinstance(value, dict):
            _flatten(value, f"{name}.", flat, depth + 1)
        elif value is not None:
            flat[name] = _typed(value)


def _typed(value: Any) -> Hparam:
    if isinstance(value, np.ndarray | np.generic):
        # Through its shortest spelling, a float32 0.1 stays 0.1.
        value = float(str(value)) if isinstance(value, np.float32) else value.tolist()
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | tuple):
        return json.dumps(value, default=_text)
    return spelled_value(_text(value))


def _text(value: Any) -> str:
    return printable(value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value))


def spelled_value(text: str) -> Hparam:
    bare = text.strip()
    if _INTEGER.fullmatch(bare):
        return int(bare)
    if _DECIMAL.fullmatch(bare) and math.isfinite(float(bare)):
        return float(bare)
    return _BOOLEANS.get(bare.lower(), text)


def without_unset(hparams: Mapping[str, Hparam]) -> dict[str, Hparam]:
    """Trackers and tables store an unset value as text, which would make its column text."""
    return {name: value for name, value in hparams.items() if value not in _UNSET}


def agree(hparams: Mapping[str, Hparam], others: Mapping[str, Hparam]) -> bool:
    """Whether they could describe one job: no name that both have differs in its value."""
    return all(others.get(name, value) == value for name, value in hparams.items())


def united(accounts: Iterable[Mapping[str, Hparam]]) -> dict[str, Hparam] | None:
    """All the settings of several accounts of one job. None if they are different jobs."""
    hparams: dict[str, Hparam] = {}
    for each in accounts:
        if not agree(hparams, each):
            return None
        hparams = {**each, **hparams}
    return hparams


def hparam_text(value: Hparam) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_INTEGERS:
        return str(int(value))
    return str(value)


def _kind(value: Hparam) -> type:
    """A number that a double cannot carry to the browser counts as text."""
    if isinstance(value, bool | str):
        return bool if isinstance(value, bool) else str
    if isinstance(value, int):
        return float if abs(value) <= _EXACT_INTEGERS else str
    return float if math.isfinite(value) else str


def settle_types(rows: Iterable[Mapping[str, Hparam]]) -> list[dict[str, Hparam]]:
    """The same rows with one type a name: text, wherever the rows disagree."""
    copies = [dict(row) for row in rows]
    text = [name for name, values in values_by_hparam(copies).items() if _needs_text(values)]
    for row in copies if text else ():
        row.update({name: hparam_text(row[name]) for name in row.keys() & text})
    return copies


def _needs_text(values: list[Hparam]) -> bool:
    types = {*map(type, values)}
    if types in ({str}, {bool}) or (types == {float} and all(map(math.isfinite, values))):  # type: ignore[arg-type]
        return False
    return {*map(_kind, values)} not in ({float}, {bool})


def values_by_hparam(rows: Iterable[Mapping[str, Hparam]]) -> dict[str, list[Hparam]]:
    values: defaultdict[str, list[Hparam]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            values[name].append(value)
    return dict(values)
