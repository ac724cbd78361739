"""Rewrites what Python's `str()` makes of a dictionary or a list as the JSON that it means.

It goes token by token, and runs nothing. `ast.literal_eval` on the whole text would refuse `nan`
and `np.float64(0.5)`, and a long enough expression crashes it.
"""

from __future__ import annotations

import ast
import json
import re

from tb_multiformat.model.cells import read_cell, read_list

START = re.compile(r"\ufeff?\s*(?:(?:\[\s*)?\{\s*(?:'|\d+:)|\[\s*\()")
"""How such a text begins, and no JSON does."""

_STRING = r"""'[^'\\\n]*(?:\\.[^'\\\n]*)*'?|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?"""
_TOKEN = re.compile(
    rf"(?P<string>{_STRING})"
    r"|(?P<word>[\w.+-]+(?:\([^()]*(?:\([^()]*\)[^()]*)*\)?)?|<[^<>\n]*>)(?P<colon>\s*:)?"
    r"|(?P<end>,\s*(?=[\])}]))|[()]"
)
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?")
_SPELLINGS = {"True": "true", "False": "false", "None": "null", "(": "[", ")": "]"}
_BRACKET = re.compile(rf"{_STRING}|[\[\]{{}}]")


def as_json(text: str) -> str:
    """What is no literal stays broken, for the JSON parser to report."""
    return _TOKEN.sub(_json_token, text)


def _json_token(token: re.Match[str]) -> str:
    if token["string"]:
        try:
            return json.dumps(ast.literal_eval(token[0]))
        except (SyntaxError, ValueError):
            return '"'  # It is cut short.
    if token["colon"]:
        return f"{json.dumps(token['word'])}:"
    if token["end"]:
        return ""
    if token[0] in _SPELLINGS or _JSON_NUMBER.fullmatch(token[0]):
        return _SPELLINGS.get(token[0], token[0])
    cell = read_cell(token[0])
    return json.dumps((read_list(cell) or cell) if isinstance(cell, str) else cell)


def after_first_value(text: str) -> str | None:
    """What follows the dictionary or list that the text begins with. None if it does not end."""
    depth = 0
    for token in _BRACKET.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return text[token.end() :]
    return None
