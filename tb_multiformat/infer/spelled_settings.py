"""What names say of settings: which files hold them, and those spelled in `vit_lr1e-4_bs32`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.hparams import spelled_value
from tb_multiformat.model.run import Hparam

_FAMILIAR = frozenset(listed("usual_setting"))
_PHRASE = r"(?:learning_rate|batch_size|weight_decay|hidden_(?:size|dim)|(?:n|num)_[a-z]+)"
_WITH_PHRASE = re.compile(rf"(?i)(?<![a-z]){_PHRASE}")
_SERIAL = frozenset(listed("serial"))
"""These number things, and say nothing of how they were set up."""

_MOST_TYPED_DIGITS = 3
_NUMBER = r"\d+(?:\.\d+)?(?:e[+-]?\d+)?"
# In `lr_0_01` or `layers_64_32`, the value may go on after the first number.
_GLUED = re.compile(
    rf"(?<![a-z\d.])({_PHRASE}|[a-z]+)[_-]?({_NUMBER})(?![a-z\d]|\.\d|[_,-]\d{{1,3}}(?!\d)|(?<=\D0)_\d)",
    re.IGNORECASE,
)
_ASSIGNED = re.compile(
    rf"([^\W\d][\w.]*)=(-?{_NUMBER}(?![^_,;\s-])|[^=,;\s]+(?![^,;\s])|[^=,;\s_-]+(?=[_-]))",
    re.IGNORECASE,
)
_DATE_PART = re.compile(r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|\d+T)?[\W\d]*")
_KEY_AFTER_WORDS = re.compile(rf"(?:^|_)({_PHRASE}|{'|'.join(sorted(_FAMILIAR))})$", re.IGNORECASE)


class SpelledName(NamedTuple):
    """A folder's or a file's name, taken apart."""

    settings: Mapping[str, Hparam]
    words: tuple[str, ...]
    """What is left, less serial numbers and dates."""
    rest: str
    """What is left, with those."""


@lru_cache(maxsize=4096)
def job_of(stem: str) -> str:
    """`exp1_config` and `results_exp1` both belong to `exp1`."""
    return "_".join(word for word in _words(stem) if not _names_a_role(word))


def namesakes(files: Iterable[str], runs: Iterable[str]) -> dict[str, list[str]]:
    """The runs that each side file is named after: `X_history` for `X_config.json`."""
    jobs: dict[str, list[str]] = {}
    for run in runs:
        jobs.setdefault(job_of(run), []).append(run)
    return {f: jobs[job] for f in files if (job := job_of(split_name(f)[0])) and job in jobs}


def _names_a_role(word: str) -> bool:
    """Whether it says which of a job's files this is, and not which job."""
    groups = ("settings_file", "results_file", "role_file", "train", "val", "test")
    return any(word in listed(g) for g in groups)


def _words(stem: str) -> list[str]:
    return re.findall(r"[^\s_-]+", re.sub(r"\.(?!\d)", " ", stem.lower()))


def has_word(file: str, group: str) -> bool:
    """Whether a word of a file's name, just as it is written, is in a group of the lexicon."""
    return any(word in listed(group) for word in _words(split_name(file)[0]))


def is_familiar_setting(name: str) -> bool:
    return classify(name).has("usual_setting") or bool(_WITH_PHRASE.search(name))


def is_setting(key: str) -> bool:
    """Whether a value in a file of results was chosen, as `config/epochs` and `lr` were."""
    *sections, leaf = key.split("/")
    if any(section.lower() in listed("settings_file") for section in sections):
        return True
    return is_familiar_setting(leaf) and not classify(key).is_score


def is_final_score(name: str, value: Hparam) -> bool:
    """Whether a value among settings was measured: a held-out or best score, with many digits."""
    if not (isinstance(value, float) and _names_a_final_score(name)):
        return False
    return float(f"{value:.{_MOST_TYPED_DIGITS}g}") != value


@lru_cache(maxsize=4096)
def _names_a_final_score(name: str) -> bool:
    said = classify(name)
    is_result = said.is_held_out or not said.words.isdisjoint(("best", "final"))
    return said.is_sure_score and is_result and not said.has("goal")


@lru_cache(maxsize=1 << 16)
def spelled_name(name: str) -> SpelledName:
    settings, rest = _assigned(name) if "=" in name else _glued(name)
    bare = _GLUED.sub(lambda found: " " if found[1].lower() in _SERIAL else found[0], rest)
    words = (word for word in re.split(r"[\s_,;-]+", bare) if not _DATE_PART.fullmatch(word))
    return SpelledName(settings, tuple(words), rest)


def _assigned(name: str) -> tuple[dict[str, Hparam], str]:
    settings: dict[str, Hparam] = {}
    rest, done = "", 0
    for found in _ASSIGNED.finditer(name):
        key = found[1].lstrip("_")
        if not settings and "." not in key and (tail := _KEY_AFTER_WORDS.search(key)):
            key = tail[1]  # `vit_lr=0.1` starts with the name of a model.
        settings[key] = spelled_value(found[2])
        rest, done = f"{rest} {name[done : found.end(1) - len(key)]}", found.end()
    return settings, f"{rest} {name[done:]}"


def _glued(name: str) -> tuple[dict[str, Hparam], str]:
    """A word and a whole number, as in `resnet18`, count only beside a clearer pair."""
    pairs = [found for found in _GLUED.finditer(name) if found[1].lower() not in _SERIAL]
    clear = [found for found in pairs if is_familiar_setting(found[1]) or not found[2].isdigit()]
    if not clear:
        return {}, name
    # Longer names before the first clear pair are a data set's or a model's: `resnet18_lr0.1`.
    pairs = [found for found in pairs if found.start() >= clear[0].start() or not found[1][2:]]
    rest = name
    for found in reversed(pairs):
        rest = f"{rest[: found.start()]} {rest[found.end() :]}"
    return {found[1]: spelled_value(found[2]) for found in pairs}, rest
