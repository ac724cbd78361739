"""Says what a name is: a counter, a score, a split, a setting. The words are in lexicon.toml."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from tb_multiformat.model import limits
from tb_multiformat.model.backports import tomllib
from tb_multiformat.model.series import Unit

Split = Literal["train", "val", "test", ""]

_SPLITS: tuple[Split, ...] = ("train", "val", "test")
_UNITS: dict[str, Unit] = {"step": "step", "batch": "step", "epoch": "epoch", "episode": "episode"}
_SCORES = frozenset({"lower", "higher", "score"})
_DIGEST = re.compile(r"[0-9a-f]{12,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}")
"""It may spell `f1` or `acc` by chance."""
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+[0-9]*")
_LETTERS = re.compile(r"[^\W\d_]+")
_PLURAL = re.compile(r"(?<=ss)es$|(?<=ch)es$|(?<=..[^s])s$")
_RUN_TOGETHER = re.compile(r"(train|val|test|)(.*?)(loss|acc|accuracy|reward)(.?)")
_TOP_K = re.compile(r"(?i)(?<![a-z])top[-_ ]?\d|[a-z]@\d")
_MEAN_PRECISION = re.compile(r"mAP|(?i:map[_@]?\d)")
_NEGATED = re.compile(
    r"(?i)(?<![a-z])neg(?:ative|ated)?[_ -]?(?:log[_ -]?loss|brier|r?msl?e|map?e|negative_like"
    r"|(?:(?:root|mean|median|max|squared?|abs(?:olute)?|percentage|log|poisson|gamma)[_ -]?)+"
    r"(?:error|deviance))"
)
"""An error with its sign turned, as scikit-learn scores. `neg_sample_loss` is an ordinary loss."""


@dataclass(frozen=True, slots=True)
class Name:
    """What the words of a column's, a tag's or a file's name say. Unknown words say nothing."""

    plain: str
    """In lower case, with `_` for spaces and hyphens."""
    words: frozenset[str]
    """Each word as written, less its digits, and in the singular."""
    groups: frozenset[str]
    """The groups of the lexicon that it belongs to."""
    split: Split
    unit: Unit | None
    """What it counts, if it is named like a counter."""
    preference: int | None
    """For one of the familiar counters, its place among them. The first is the best."""
    is_score: bool
    direction: Literal["min", "max"] | None
    """Which way it improves, where the name leaves no doubt."""
    is_sure_score: bool
    """It can only be a training metric. `score`, `cost` and `return` also occur in data sets."""

    def has(self, *groups: str) -> bool:
        return not self.groups.isdisjoint(groups)

    @property
    def is_held_out(self) -> bool:
        return self.has("val", "test")

    @property
    def prefix(self) -> str:
        """The split as it goes before a printed name: in the log's own word, if that is usual."""
        if self.split != "val":
            return self.split
        spelled = (each for each in ("eval", "dev") if any(w.startswith(each) for w in self.words))
        return next(spelled, "val")

    @property
    def is_split(self) -> bool:
        """Whether the whole name is a split's, as that of a folder `val` is."""
        return bool(self.split) and self.plain in listed(self.split)

    @property
    def is_familiar_counter(self) -> bool:
        return self.preference is not None

    @property
    def counts_epochs(self) -> bool:
        return self.unit in ("epoch", "episode")

    @property
    def is_key(self) -> bool:
        """Whether it names the run, the trial or the sample that a row belongs to."""
        return self.has("id_column", "label_column") or (self.has("trial") and not self.unit)


@cache
def _lexicon() -> dict[str, dict[str, tuple[str, ...]]]:
    parts = tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text("utf-8"))
    return {
        part: {group: tuple(text.split()) for group, text in groups.items()}
        for part, groups in parts.items()
    }


@cache
def _groups_by_entry(part: str) -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for group, entries in _lexicon()[part].items():
        for entry in entries:
            found[entry] = found.get(entry, frozenset()) | {group}
    return found


@cache
def _unspaced_words() -> re.Pattern[str]:
    """Chinese, Japanese and Korean words, which are looked for inside longer ones."""
    words = [word for word in _groups_by_entry("words") if word[0] >= "\u3040"]
    return re.compile("|".join(sorted(words, key=len, reverse=True)))


@cache
def listed(group: str) -> tuple[str, ...]:
    """The entries of one group of the lexicon, in its order."""
    return _lexicon()["words"].get(group) or _lexicon()["names"][group]


@cache
def _training_words() -> frozenset[str]:
    groups = ("epoch", "episode", "step", "batch", "lower", "higher", "train", "val")
    words = {word for group in groups for word in listed(group)} - {*listed("everyday")}
    return frozenset(word + end for word in words - {"it", "tr", "dev"} for end in ("", "s", "es"))


def mentions_training(text: str) -> bool:
    """Whether a text has a counter's or a metric's word. It spares other texts a closer look."""
    text = text.lower()
    if "loss" in text or not _training_words().isdisjoint(_LETTERS.findall(text)):
        return True
    return not text.isascii() and bool(_unspaced_words().search(text))


def split_among(words: Iterable[str]) -> str:
    """The prefix of the first split that some words name. In `evaluate: test`, it is `test`."""
    prefixes = [prefix for word in words if (prefix := classify(word).prefix)]
    return next((each for each in prefixes if each != "eval"), "eval" if prefixes else "")


def first_named(names: Iterable[str], group: str) -> str | None:
    """The name that stands earliest in a group of whole names."""
    members = [name for name in names if classify(name).has(group)]
    return min(members, key=lambda name: listed(group).index(classify(name).plain), default=None)


@lru_cache(maxsize=limits.COLUMNS.most)
def classify(name: str) -> Name:
    plain = re.sub(r"[\s-]+", "_", name.strip().lower())
    spellings = _spellings(name)
    in_order = [_groups_of(each) for each in spellings]
    words = frozenset().union(*spellings)
    groups = frozenset().union(*in_order, _groups_by_entry("names").get(plain, ()))
    scores = _score_words(name, spellings, in_order)
    is_score = bool(scores or _TOP_K.search(name))
    is_rate = name.count("/") > 0 and "unit" in _groups_of(_last_word(name.rpartition("/")[0]))
    preference = None if is_rate else _preference(plain.rpartition("/")[2])
    unit = None if is_rate or is_score else _unit(name)
    return Name(
        plain,
        words,
        groups,
        next((split for each in in_order for split in _SPLITS if split in each), ""),
        unit or (None if preference is None else "step"),
        preference,
        is_score,
        _direction(name, groups, scores) if is_score or _NEGATED.search(name) else None,
        is_score and (not scores or any("everyday" not in each for each in scores)),
    )


def _spellings(name: str) -> list[frozenset[str]]:
    """For each word in order, the forms to look up: `valLoss/mAP50s` has val, loss and map50."""
    words = []
    for word in _WORD.findall(_CAMEL_HUMP.sub(" ", _DIGEST.sub(" ", name)).lower()):
        if not word.isascii() and (inside := _unspaced_words().findall(word)):
            words += inside
        elif (glued := _RUN_TOGETHER.fullmatch(word)) and not _groups_of({word}):
            words += filter(None, glued.groups()) if glued[1] or "loss" in word else [word]
        else:
            words.append(word)
    stems = [word.rstrip("0123456789") for word in words]
    singular = [_PLURAL.sub("", re.sub("ies$", "y", each)) for each in stems]
    return [frozenset(forms) for forms in zip(words, stems, singular, strict=True)]


def _last_word(name: str) -> frozenset[str]:
    return next(reversed(_spellings(name)), frozenset())


def _groups_of(spellings: Iterable[str]) -> frozenset[str]:
    known = _groups_by_entry("words")
    return frozenset().union(*(known.get(each, ()) for each in spellings))


def _score_words(
    name: str, spellings: list[frozenset[str]], in_order: list[frozenset[str]]
) -> list[frozenset[str]]:
    """The groups of each word that makes the name a score's."""
    if not in_order or "not_score" in in_order[-1] or any("packet" in each for each in spellings):
        return []
    beside = [each for each in _spellings(name.rpartition("/")[2]) if "map" not in each]
    is_mapping = beside and _groups_of(frozenset().union(*beside)).isdisjoint(_SPLITS)
    is_timed = any("time" in each for each in in_order)
    return [
        groups
        for forms, groups in zip(spellings, in_order, strict=True)
        if groups & _SCORES
        and not ("map" in forms and is_mapping and not _MEAN_PRECISION.search(name))  # `label_map`
        and not (is_timed and "everyday" in groups)  # `time cost`
    ]


def _direction(
    name: str, groups: frozenset[str], scores: list[frozenset[str]]
) -> Literal["min", "max"] | None:
    if groups & {"undirected", "not_score"}:
        return None
    if _NEGATED.search(name):
        return "max"
    if any("lower" in each for each in scores):  # A dice loss and a top-1 error both fall.
        return "min"
    return "max" if not scores or any("higher" in each for each in scores) else None


def _preference(leaf: str) -> int | None:
    familiar = listed("familiar_counter")
    if leaf in familiar:
        return familiar.index(leaf)
    joined = [each.replace("_", "") for each in familiar]
    return joined.index(leaf.replace("_", "")) if leaf.replace("_", "") in joined else None


def _unit(name: str) -> Unit | None:
    """By the last word: `num_updates` and `batch_idx` count, and `epoch_time` does not."""
    in_order = [_groups_of(each) for each in _spellings(name.partition("/max")[0])]
    while len(in_order) > 1 and "ordinal" in in_order[-1]:
        in_order.pop()
    if not in_order or any("not_counter" in each for each in in_order[-3:-1]):
        return None
    return next((unit for group, unit in _UNITS.items() if group in in_order[-1]), None)
