"""Finds passwords, keys and access tokens: by their names, and by their shapes in a text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from tb_multiformat.model.run import Hparam

MASK = "***"
SHORTEST_DISTINCTIVE = 6

# These match a name as `_spelled_out` gives it. Only its end counts: `secret_size` is a size.
_PASSWORD = re.compile(
    r"(password|passwd|passphrase|secret|credential|authorization|cookie"
    r"|(^|db_|user_|smtp_|sql_|redis_)(pass|pwd)"
    r"|(api|access|secret|private|auth|account|license|wandb)_?key(_id)?)s?(_\d+)?$"
)
_ACCESS_TOKEN = re.compile(
    r"(^|(?<![a-z])(access|auth|oauth|api|hub|hf|bearer|refresh|session|github|slack|bot|sas"
    r"|security|private)_?)token$"
)
_KEY_OR_TOKEN = re.compile(r"(?<![a-z])(key|token|auth|password|secret)s?(?![a-z])")
_COUNT = re.compile(r"(n|num)_")

_ONE_WORD = re.compile(r"[\w+/=:.-]{20,4096}")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=[a-z\d])|\d(?=[A-Za-z])")
_FEWEST_CHANGES = 6
_FRACTION_OR_SPECIAL_TOKEN = re.compile(r"-?\d+\.\d+|\d+e-\d+|<[^<>]*>|\[[A-Z]+\]")
_FEWEST_LETTERS_OR_DIGITS = 8
_PLACEHOLDER = re.compile(r"\$.*|<.*>|\{.*\}|\*+|~?\.{0,2}/[\w./-]*[a-z]{4}[\w./-]*")

# In each, the last group that matched is the secret. A folder's name has `://` as `:/`.
_SHAPES = [
    re.compile(shape, re.VERBOSE)
    for shape in (
        r""":/{1,2} [^\s/:]{0,256} : (?: ([^\s/]{1,512}) | (?![/\\]|\d+[/?\#]) ([^\s@"']{1,512}) )
        @(?!sha256:)""",
        r"""[?&] (?:amp;)? (?i: (?:x-\w+-)? (?:sig|signature) ) = ([^\s&"'<>)]+)""",
        r"""(?i:bearer) (?:[ ]+|%20) (?![A-Za-z][a-z]*\b(?![\w~+/=-])) ([\w.~+/=-]{8,})""",
        r"""-(?<![\w]-) (?:u|-user|-proxy-user) (?:[ =]+|["'],[ ]*) ["']?
        [\w.@-]+ : (?![/\\$]|\d{1,5}\b) ([^\s"']+)""",
        r"""(?:sshpass|mysql|docker[ ]login) [^\n|;&]{0,200}? [ ]-p[ ]?["']? ([^\s"'-][^\s"']*)""",
        r"""login[ ]+ (?:--relogin[ ]+)? ([0-9a-f]{32,})""",
        r"""(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks) / ([\w/-]{20,})""",
        r"""api\.telegram\.org/bot ([\w:-]{20,})""",
        r"""PRIVATE[ ]KEY----- ((?:[\w\s+/=\\:,]|-(?!-))+)""",
    )
]
_PREFIXED_TOKEN = re.compile(
    r"""(?:hf|gh[pousr]|npm|gsk|r8|[sr]k_(?:live|test))_ [A-Za-z0-9]{24,}
    | (?:github_pat_|wandb_v1_|glpat-|xox[abeprs]-|pypi-Ag|AIza|ya29\.) [\w-]{20,}
    | (?:sk|xai|nvapi)- (?=[\w-]{0,60}?[A-Za-z0-9]{16}) (?=[a-z_-]*[A-Z0-9]) [\w-]{20,}
    | A[KS]IA [A-Z0-9]{16}\b | dapi[0-9a-f]{32} | eyJ[\w-]{8,400} \. [\w-]{8,} \. [\w-]*""",
    re.VERBOSE,
)
_URL_USER = re.compile(r":/{1,2}([^\s/:@]{1,4096})(?=[^\s/]{0,512}@)")
_NAME_BEFORE_VALUE = re.compile(
    r"""(?<![\w.-])(?: --(?P<flag>[\w.-]+) (?:(?:[ \t]|\\\r?\n)+(?![-\s\\]) | ["'],\s*(?=["'][^-]))
    | (?P<name>[\w.-]+) (?:\\?["']\]?|\*\*|`)? [ \t]*(?P<sign>[=:|])[ \t]*
    (?:\[(?=["']) | !!\w+[ ]+ | [|>]-?\r?\n[ ]+ | b(?=["']) | \\(?=["']))? )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r""" "(?P<double>(?:[^"\\\n]|\\[^"\n]|\\"(?![,}\]]))*) | '(?P<single>[^'\n]*)
    | (?P<bare>(?i:(?:bearer|basic|token)[ ])?[^\s,;&|"'(){}\[\]][^\s,;&|"')}\]]*)""",
    re.VERBOSE,
)
_END_IN_A_PATH = re.compile(r"/|_[A-Za-z][A-Za-z0-9]*=(?=[^=/])")
_EVERYDAY_NAMES = ("token", "tokens", "secret", "secrets", "cookie", "cookies", "pass")
_SMALL_NUMBER = re.compile(r"\d{1,3}|N")
_SHORT_WORD = re.compile(r"[^\W\d]?[a-z]{0,11}\W*|\d{1,6}\W*")
_LONGEST_REMEMBERED = 500
_SEPARATOR = re.compile(r"[:=|\s]|%20|\.(?:com|org)/")
_ESCAPE = re.compile(r"(\\[nrt]|%\w\w|\dm)$")
_MASKED = re.compile(r"\*\*\*(?!\w)")
_NO_VALUE = frozenset({"", "true", "false", "none", "null"})


@dataclass(frozen=True)
class SecretNames:
    """The settings' corrections to which names are secrets. Each may hold `*`."""

    mask: tuple[str, ...] = ()
    unmask: tuple[str, ...] = ()

    def unmasks(self, name: str) -> bool:
        return bool(self.unmask) and _is_listed(name, self.unmask)


BUILT_IN = SecretNames()


class Span(NamedTuple):
    """Where a secret lies in a text, and the name that it has there, if any."""

    start: int
    end: int
    name: str = ""


def find(text: str, names: SecretNames = BUILT_IN, *, is_path: bool = False) -> tuple[Span, ...]:
    """The secrets that a text gives away by itself. In a path, a named one ends at a slash."""
    return (_find if len(text) > _LONGEST_REMEMBERED else _find_again)(text, names, is_path=is_path)


def _find(text: str, names: SecretNames, *, is_path: bool) -> tuple[Span, ...]:
    if "*" in names.unmask:
        return ()
    spans = [
        Span(*token.span())
        for token in _PREFIXED_TOKEN.finditer(text)
        if not _is_within_a_word(text, token.start())
    ]
    if _SEPARATOR.search(text):
        spans += (Span(*m.span(m.lastindex or 0)) for each in _SHAPES for m in each.finditer(text))
        spans += (Span(*user.span(1)) for user in _URL_USER.finditer(text) if looks_random(user[1]))
        spans += _named_values(text, names, is_path=is_path)
    return tuple(span for span in spans if not _MASKED.match(text, span.start))


_find_again = lru_cache(maxsize=32768)(_find)
"""The runs of a sweep mostly have the same values."""


def _is_within_a_word(text: str, at: int) -> bool:
    before = text[max(0, at - 3) : at]
    return before[-1:].isalnum() and not _ESCAPE.search(before)


def _named_values(text: str, names: SecretNames, *, is_path: bool) -> Iterator[Span]:
    """As in `api_key: x`, `--token x` and a Markdown table's `|password|x|`."""
    done = 0
    for named in _NAME_BEFORE_VALUE.finditer(text):
        name = named["flag"] or named["name"]
        if named.start() < done or not (names.mask or may_be_secret(name)):
            continue
        if not (value := _VALUE.match(text, named.end())) or not value.lastgroup:
            continue
        start, end = value.span(value.lastgroup)
        if is_path and (cut := _END_IN_A_PATH.search(text, start, end)):
            end = cut.start()
        is_prose = named["sign"] in (":", "|") and value.lastgroup == "bare"
        harmless = _SHORT_WORD if is_prose else _SMALL_NUMBER
        if name.lower() in _EVERYDAY_NAMES and harmless.fullmatch(text, start, end):
            continue  # Such as `next token: cat` and `pass=2`.
        if is_secret(name, text[start:end], names):
            yield Span(start, done := end, name)


def is_distinctive(secret: str, name: str = "") -> bool:
    """Whether a secret can be masked wherever it recurs, without hiding ordinary words.

    `credentials.region` and `token: wordpiece` are masked only in their own places.
    """
    if len(secret) < SHORTEST_DISTINCTIVE or _PLACEHOLDER.fullmatch(secret):
        return False
    if looks_random(secret):
        return True
    leaf = _spelled_out(name)[-1]
    if name and may_be_secret(name) and not may_be_secret(leaf):
        return False
    if secret.isalpha() or secret.isdigit():
        is_everyday = leaf in _EVERYDAY_NAMES or may_be_secret(secret)
        return len(secret) >= _FEWEST_LETTERS_OR_DIGITS and not is_everyday
    return True


def is_secret(name: str, value: Hparam, names: SecretNames = BUILT_IN) -> bool:
    if names.unmasks(name):
        return False
    if names.mask and _is_listed(name, names.mask):
        return True
    if not may_be_secret(name) or str(value).lower() in _NO_VALUE:
        return False
    *groups, leaf = _spelled_out(name)
    is_folder = leaf == "pwd" and str(value).startswith("/")
    if is_folder or _COUNT.match(leaf) or _FRACTION_OR_SPECIAL_TOKEN.fullmatch(str(value)):
        return False
    if _PASSWORD.search(leaf) or _PASSWORD.search("_".join((*groups, leaf))):
        return True
    if not isinstance(value, str):
        return False
    if _ACCESS_TOKEN.search(leaf) or any(map(_PASSWORD.search, groups)):
        return True
    # Any other key or token is told by its value: `eos_token` and `sort_key` are words.
    return looks_random(value)


def looks_random(text: str) -> bool:
    """Whether it is one long word that keeps changing between cases and digits."""
    return bool(_ONE_WORD.fullmatch(text)) and len(_CHANGE_OF_KIND.findall(text)) >= _FEWEST_CHANGES


@lru_cache(maxsize=4096)
def may_be_secret(name: str) -> bool:
    *groups, leaf = _spelled_out(name)
    is_token = any(map(_KEY_OR_TOKEN.search, (*groups, leaf))) or _ACCESS_TOKEN.search(leaf)
    return bool(is_token) or any(map(_PASSWORD.search, (*groups, leaf)))


def _spelled_out(name: str) -> list[str]:
    """`wandb.apiKey` is `wandb` and `api_key`."""
    snake = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", name.strip("- ")).lower()
    return re.split(r"[./]", snake)


def _is_listed(name: str, patterns: Iterable[str]) -> bool:
    """A pattern matches the whole name, or what follows one of its dots."""
    return any(fnmatchcase(name, each) or fnmatchcase(name, f"*.{each}") for each in patterns)
