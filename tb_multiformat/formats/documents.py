"""Settings documents: JSON, TOML and YAML to plain dictionaries, lists and values."""

from __future__ import annotations

import json
import re
from typing import Any

from tb_multiformat.formats import text
from tb_multiformat.formats.json import python_literal
from tb_multiformat.model import limits
from tb_multiformat.model.backports import tomllib
from tb_multiformat.model.notice import UnreadableError

_SPACE = re.compile(r"\s*")


def parse(data: bytes, suffix: str) -> Any:
    """YAML, unless the suffix says otherwise."""
    if suffix == ".json":
        return parse_json_values(data)[-1]
    try:
        if suffix == ".toml":
            return tomllib.loads(text.decode(data))
        from tb_multiformat.formats import yaml_reader

        return yaml_reader.load(text.decode(data))
    except tomllib.TOMLDecodeError as error:
        raise UnreadableError(f"is not valid TOML: {error}") from None
    except RecursionError:
        raise limits.NESTING.error() from None


def parse_json_values(data: bytes) -> list[Any]:
    """Usually one value, from `json.dump` or `str()`. Appending leaves several."""
    content = text.decode(data)
    if python_literal.START.match(content):
        content = python_literal.as_json(content)
    decoder = json.JSONDecoder()
    values: list[Any] = []
    at = 0
    try:
        while (space := _SPACE.match(content, at)) and (space.end() < len(content) or not values):
            value, at = decoder.raw_decode(content, space.end())
            values.append(value)
    except RecursionError:
        raise limits.NESTING.error() from None
    except ValueError as error:
        raise UnreadableError(f"is not valid JSON, or is half written: {error}") from None
    return values
