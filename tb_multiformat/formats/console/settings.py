"""The settings that a job prints before it starts."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import UnreadableError
from tb_multiformat.model.run import Hparam

LONGEST_LINE = 16 << 10
ARGUMENTS = "("
"""The first name of a line such as `Namespace(…)`, which only a new launch prints."""
SECTION = ":"
"""The first name of a line that only opens a section."""

_NAME = r"[^\W\d][\w./-]{0,60}"
_VALUE = (
    r"""'[^']{0,300}'|"[^"]{0,300}"|\[[^\[\]]{0,300}\]|\([^()]{0,300}\)|[^\s,;|(){}\[\]]{1,300}"""
)
_PAIR = re.compile(
    rf"""['"]?(?P<name>{_NAME}(?: {_NAME}){{0,4}})['"]?"""
    rf"(?:[ \t]{{0,80}}[:=\uff1a]| \.{{3,80}})[ \t]{{0,80}}(?P<value>{_VALUE})"
    r"(?:[ \t]{0,80}[,;|][ \t]{0,80}|[ \t]{1,80}|$)"
)
_OPENING = re.compile(
    r"[^\w{\[(\x27\x22]{0,80}(?:(?P<title>[^\W\d][\w ]{0,40}:) (?=[\w.]{1,60}(?:=|: )))?"
)
_CALL = re.compile(r"(?:[\w ]{1,60}[:=] {0,9})?\w{0,40}(?:Namespace|Config|Arguments|Args)\(")
_ARGUMENT = re.compile(rf"(?<![\w.])(?P<name>{_NAME})=(?P<value>{_VALUE})(?=,|\)$)")
_BOXED = re.compile(r"^[|│] *([^|│]{1,60}?) *[|│] *(?! |Value\b)([^|│]{1,300}?) *[|│]$")
_LEAD_IN = re.compile(r"^.* (?:with|using|at|on|for) ")
_FLAG = re.compile(rf"(?<!\S)--(?P<name>{_NAME})[ =](?P<value>(?!--)[^\s,]{{1,300}})")
_STATED = re.compile(
    r"(?<!\w)(?<!\w\()(?P<name>[^\W\d]\w{0,40}) ?[:=] ?"
    r"(?P<value>[0-9][0-9.e-]{0,30}(?<!\.))(?![\w/(])"
)
_LONGEST_SENTENCE = 300
_SECTION = re.compile(rf"""\s{{0,80}}['"]?({_NAME})['"]?:(?: \{{)?\s*$""")
_NO_SETTING = re.compile(r"(?i)(?:error|exception|warning|note|https?|nohup|wandb|file|eta)$")


def first_name(message: str) -> str:
    """Of the settings in a line, or `""` if it has none. A template will do."""
    if "Namespace(" in message and _CALL.match(message.strip()):
        return ARGUMENTS
    if "{" in message and ":" in message:
        return "{" + message.partition("{")[2].partition(":")[0]
    return SECTION if _SECTION.match(message) else next(iter(_pairs(message)), "")


@lru_cache(maxsize=64)
def hparams_of(messages: tuple[str, ...]) -> dict[str, Hparam]:
    """Indented lines take the names of the sections that they stand in, as in YAML."""
    hparams: dict[str, Hparam] = {}
    sections: list[tuple[int, str]] = []
    for message in messages:
        depth = len(message) - len(message.lstrip())
        sections = [section for section in sections if section[0] < depth]
        if section := _SECTION.match(message):
            sections.append((depth, section[1]))
            continue
        prefix = "".join(f"{name}." for _, name in sections)
        found = _dictionary(message) or flatten_hparams(_pairs(message))
        hparams.update({prefix + name: value for name, value in found.items()})
    return hparams


def _dictionary(message: str) -> dict[str, Hparam]:
    text = message[message.find("{") : message.rfind("}") + 1]
    for parse in (json.loads, _python_literal) if text and not _CALL.match(message) else ():
        try:
            if isinstance(found := parse(text), dict):
                # A record's own time and step are no settings.
                return flatten_hparams(
                    {k: v for k, v in found.items() if not classify(k).has("timestamp")}
                )
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, UnreadableError):
            continue
    return {}


def _python_literal(text: str) -> Any:
    """Nothing is run. An entry that is no literal, such as `device(type='cuda')`, is its text."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Such as for the backslashes of a path.
        return _literal(ast.parse(text, mode="eval").body)


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {str(_literal(key)): _literal(value) for key, value in pairs if key}
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.unparse(node)


def _pairs(message: str) -> dict[str, str | None]:
    """Those of a call, a command or a line of pairs. Of a sentence, only the usual settings."""
    message = _BOXED.sub(r"\1: \2", message.strip())
    if call := _CALL.match(message):
        return _unquoted(_ARGUMENT.finditer(message, call.end()))
    opening = _OPENING.match(message)
    at, found = opening.end() if opening else 0, []
    message = message.strip("{}") if not at else message
    while pair := _PAIR.match(message, at):
        found.append(pair)
        at = pair.end()
    if at == len(message):
        return _unquoted(found)
    if len(flags := [*_FLAG.finditer(message)]) > 1:
        return _unquoted(flags)
    stated = _STATED.finditer(message[:_LONGEST_SENTENCE])
    return _unquoted(pair for pair in stated if classify(pair["name"]).has("usual_setting"))


def _unquoted(pairs: Iterable[re.Match[str]]) -> dict[str, str | None]:
    return {
        _LEAD_IN.sub("", pair["name"]): None
        if pair["value"] == "None"
        else pair["value"].strip("'\"")
        for pair in pairs
        if not _NO_SETTING.search(pair["name"].rpartition("_")[2]) or "_" in pair["name"]
    }
