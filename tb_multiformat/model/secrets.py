"""Masks passwords, keys and access tokens, which configs hold beside the learning rate."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from tb_multiformat.model.run import Hparam

MASK = "***"

# These match a name as `_spelled_out` gives it. Only its end counts: `secret_size` is a size.
_PASSWORD = re.compile(
    r"(password|passwd|passphrase|secret|credential|authorization"
    r"|(^|db_|user_|smtp_|sql_|redis_)(pass|pwd)"
    r"|(api|access|secret|private|auth|account|license|wandb)_?key(_id)?)s?(_\d+)?$"
)
_ACCESS_TOKEN = re.compile(
    r"(^|(?<![a-z])(access|auth|oauth|api|hub|hf|bearer|refresh|session|github|slack|bot|sas)_?)"
    r"token$"
)
_KEY_OR_TOKEN = re.compile(r"(?<![a-z])(key|token|auth|password|secret)s?(?![a-z])")
_COUNT = re.compile(r"(n|num)_")

_ONE_WORD = re.compile(r"[\w+/=:.-]{20,4096}")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=[a-z\d])|\d(?=[A-Za-z])")
_FEWEST_CHANGES = 6
_FRACTION_OR_SPECIAL_TOKEN = re.compile(r"-?\d+\.\d+|\d+e-\d+|<[^<>]*>|\[[A-Z]+\]")
_DISTINCTIVE = re.compile(r"(?=.*[^A-Za-z])(?=.*\D).{8,}")

_SEPARATOR = re.compile(r"[:=]|--")
_URL_PASSWORD = re.compile(r"(://[^\s/:]*:)[^\s/]+(?=@)")
_URL_USER = re.compile(r"(?<=://)[^\s/:@]+(?=[^\s/]*@)")
_NAME_BEFORE_VALUE = re.compile(
    r"""(?<![\w.-])(?: --(?P<flag>[\w.-]+) (?:[ ]+(?!-) | ["'],[ ]*(?=["'][^-]))
    | (?P<name>[\w.-]+)["']?[ ]*[=:][ ]*(?:\[(?=["']))? )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r""" "(?P<double>(?:[^"\\\n]|\\.)*)" | '(?P<single>[^'\n]*)'
    | (?P<bare>(?:(?:Bearer|Basic|Token)[ ])?[^\s,;&"'(){}\[\]][^\s,;&"')}\]]*)""",
    re.VERBOSE,
)
_NO_VALUE = frozenset({"", "true", "false", "none", "null"})


@dataclass(frozen=True)
class SecretNames:
    """The settings' corrections to which names are secrets. Each may hold `*`."""

    mask: tuple[str, ...] = ()
    unmask: tuple[str, ...] = ()


_BUILT_IN = SecretNames()


def mask_secrets(
    hparams: Mapping[str, Hparam], names: SecretNames = _BUILT_IN
) -> dict[str, Hparam]:
    """The same hparams, with `MASK` for each secret, and for each secret within a text."""
    masked = dict(hparams)
    for name, value in hparams.items():
        if (names.mask or _may_be_secret(name)) and is_secret(name, value, names):
            masked[name] = MASK
        elif isinstance(value, str) and _SEPARATOR.search(value):
            if _is_listed(name, names.unmask):
                continue
            masked[name] = mask_text(value, names)
    # A config may build one value from another, as with Hydra's `${db.password}`.
    hidden = [str(hparams[name]) for name, value in masked.items() if value == MASK]
    for secret in filter(_DISTINCTIVE.fullmatch, hidden):
        for name, value in masked.items():
            if isinstance(value, str) and secret in value and not _is_listed(name, names.unmask):
                masked[name] = value.replace(secret, MASK)
    return masked


def mask_text(text: str, names: SecretNames = _BUILT_IN) -> str:
    """For a config, a command or a log: `api_key: x`, `--token x` and the passwords of URLs."""
    if not _SEPARATOR.search(text) or "*" in names.unmask:
        return text
    text = _URL_PASSWORD.sub(rf"\1{MASK}", text)
    text = _URL_USER.sub(lambda user: MASK if _looks_random(user[0]) else user[0], text)
    parts, done = [], 0
    for named in _NAME_BEFORE_VALUE.finditer(text):
        name = named["flag"] or named["name"]
        if named.start() < done or not (names.mask or _may_be_secret(name)):
            continue
        value = _VALUE.match(text, named.end())
        if value and (quoting := value.lastgroup) and is_secret(name, value[quoting], names):
            parts += [text[done : value.start(quoting)], MASK]
            done = value.end(quoting)
    return "".join(parts) + text[done:]


def is_secret(name: str, value: Hparam, names: SecretNames = _BUILT_IN) -> bool:
    if _is_listed(name, names.unmask):
        return False
    if _is_listed(name, names.mask):
        return True
    if not _may_be_secret(name) or str(value).lower() in _NO_VALUE:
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
    return _looks_random(value)


def _looks_random(text: str) -> bool:
    """It keeps changing between capitals, small letters and digits."""
    return bool(_ONE_WORD.fullmatch(text)) and len(_CHANGE_OF_KIND.findall(text)) >= _FEWEST_CHANGES


@lru_cache(maxsize=4096)
def _may_be_secret(name: str) -> bool:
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
