"""What varies between the paths of a study's jobs: the seed, and names such as a task or a method.

A path that only names its run says nothing more as an hparam. So paths count where jobs have
seeds or spelled settings, or where two parts of them vary as a grid does.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from tb_multiformat.infer.names import Name, classify, listed
from tb_multiformat.infer.spelled_settings import job_of, spelled_name
from tb_multiformat.model.hparams import spelled_value
from tb_multiformat.model.run import Hparam

SEED, VARIANT, UNNAMED_TAG = "seed", "variant", "value"

_FEWEST_REPEATS, _FAVOURITE_SEED = 3, 42
_STAMP = re.compile(
    r"(?<!\d)(?:(?:20\d\d[-_.]?[01]\d[-_.]?[0-3]\d|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov"
    r"|Dec)\d\d)(?:[-_T ]?\d\d[-_:.]?\d\d(?:[-_:.]?\d\d)?)?|\d\d[-:]\d\d[-:]\d\d|\d{9,})(?!\d)"
    r"|(?<![^\W_])(?=[a-f]*\d)[a-f\d]{8,}(?![^\W_])"
)
"""A date, a time or a hash."""
_COUNT = re.compile(r"([^\W\d_]*)([_-]?)(?<![\d.=])(\d{1,9})(?!\.?\d)")
_WORD = re.compile(r"([\s_,;-]*)([^\s_,;-]+)")
_DIGITS = re.compile(r"\d+")
_SERIAL_DIGIT = re.compile(r"\d(?=\d\d)|(?<=\d\d)\d|(?<=\d)\d(?=\d)")
_SEPARATORS = tuple(map(re.compile, ("[_-]", "_", "-")))
_SAY_REPEAT = frozenset({"s", "sd", "r", "rep", "repeat", "run", "trial", "try"})
_NUMBER_OTHER_THINGS = ("serial", "process", "job", "part", "setting", "usual_setting", "scheduled")


@dataclass(frozen=True)
class JobPath:
    """A log less its ending, or a job's folder."""

    path: str
    told: Mapping[str, Hparam] = field(default_factory=dict)
    """What the job's files say."""
    spelled: Mapping[str, Hparam] = field(default_factory=dict)
    """What the names on its path spell, as `lr0.1` does."""
    spelled_depth: int = 0
    """How many names it takes to spell all that."""
    tags: frozenset[str] = frozenset()
    """Empty for bare numbers, whose only tag is their file's name."""
    holds_seeds: bool = False
    """The file has a run for each of several seeds."""


class Variation(NamedTuple):
    """What one job's path says of it."""

    place: str
    """The path, or the folder above it, that the hparams describe."""
    hparams: dict[str, Hparam]
    tag: str
    """For bare numbers: their file's name, less what tells it from its siblings."""


class _Member(NamedTuple):
    """A job, and the names on its path that may say which it is."""

    job: JobPath
    names: list[str]
    seed: int | None = None
    depth: int = 0
    """How many names its place has at least."""


def variations(jobs: Sequence[JobPath]) -> dict[str, Variation]:
    """By path, for the jobs that are part of a study."""
    repeats = _repeats([job for job in jobs if not _has_seed(job)])
    members, others = [], dict[Hashable, list[_Member]]()
    for job in jobs:
        member = repeats.get(job.path) or _Member(job, job.path.split("/"))
        if depth := max(member.depth, job.spelled_depth):
            members.append(member._replace(depth=depth))
        elif _has_seed(job):
            members.append(member)
        else:
            others.setdefault((len(member.names), job.tags), []).append(member)
    found = _described(_down_to_jobs(members), fewest_fields=0)
    for family in others.values():
        found |= _described(family, fewest_fields=2)
    return found


def has_seed(hparams: Iterable[str]) -> bool:
    return _any_is_seed(*hparams)


@lru_cache(maxsize=256)
def _any_is_seed(*keys: str) -> bool:
    return any(classify(key).has("seed", "seed_setting") for key in keys)


def _has_seed(job: JobPath) -> bool:
    return job.holds_seeds or has_seed(job.spelled) or has_seed(job.told)


# The seed


class _Count(NamedTuple):
    """A whole number in a path."""

    job: JobPath
    value: int
    word: str
    """What stands before it."""
    stands_alone: bool
    blanked: tuple[str, ...]
    """The path's names without it."""


def _repeats(jobs: Sequence[JobPath]) -> dict[str, _Member]:
    """The jobs that a number alone tells from like ones. Of several such numbers, the last counts.

    A setting with a single seed so far has it where most of the others have theirs.
    """
    places: dict[tuple[int, int], dict[Hashable, list[_Count]]] = {}
    for job in jobs:
        likeness = None
        for place, count in _counts(job):
            key = count.blanked, count.word, (likeness := likeness or _likeness(job))
            places.setdefault(place, {}).setdefault(key, []).append(count)
    found: dict[str, _Member] = {}
    for (level, _), by_rest in sorted(places.items(), reverse=True):
        sets = [each for each in by_rest.values() if each[0].job.path not in found]
        uses = Counter(frozenset(count.value for count in each) for each in sets)
        repeated = [c for each in sets if _are_repeats(each, uses) for c in each]
        if 2 * len(repeated) > sum(map(len, sets)):
            seeds = {count.value for count in repeated}
            repeated += [c for each in sets if {c.value for c in each} <= seeds for c in each]
        for count in repeated:
            found[count.job.path] = _Member(count.job, [*count.blanked], count.value, level + 1)
    return found


def _counts(job: JobPath) -> Iterator[tuple[tuple[int, int], _Count]]:
    """Each with its place: its name's depth, and its place from that name's end."""
    names = [*map(_without_stamps, job.path.split("/"))]
    for level, name in enumerate(names):
        for place, word, stands_alone, value, rest in _counts_in(name):
            blanked = (*names[:level], rest, *names[level + 1 :])
            yield (level, place), _Count(job, value, word, stands_alone, blanked)


@lru_cache(maxsize=1 << 16)
def _without_stamps(name: str) -> str:
    return _STAMP.sub("", name)


@lru_cache(maxsize=1 << 16)
def _counts_in(name: str) -> tuple[tuple[int, str, bool, int, str], ...]:
    spelled = {key.lower() for key in spelled_name(name).settings} - _SAY_REPEAT
    found = []
    for place, match in enumerate(reversed([*_COUNT.finditer(name)])):
        word, is_glued = match[1].lower(), bool(match[1] and not match[2])
        meaning = classify(word)
        is_other = word in spelled or meaning.unit or meaning.has(*_NUMBER_OTHER_THINGS)
        is_exponent = word == "e" and name[: match.start()][-1:].isdigit()
        is_role = meaning.split or meaning.has("log_file")
        if word in _SAY_REPEAT or is_role or not (is_other or is_exponent):
            rest = name[: match.start(1 if word in _SAY_REPEAT else 2)] + name[match.end() :]
            found.append((-place, word, not is_glued, int(match[3]), rest))
    return tuple(found)


def _likeness(job: JobPath) -> Hashable:
    """Equal for like jobs. Their texts, such as an output folder, may hold the number too."""
    told = job.told.items()
    return frozenset(
        [(key, _DIGITS.sub("", v) if isinstance(v, str) else repr(v)) for key, v in told]
    )


def _are_repeats(counts: Sequence[_Count], uses: Mapping[frozenset[int], int]) -> bool:
    """Whether the numbers count or are drawn, unlike those of `resnet18` and `resnet50`."""
    values, first = frozenset(count.value for count in counts), counts[0]
    if len(values) < _FEWEST_REPEATS - (uses[values] > 1):
        return False
    low, high = min(values), max(values)
    counts_up = high - low < 2 * len(values) and low <= 1
    is_drawn = _FAVOURITE_SEED in values or high - low + 1 == len(values) >= _FEWEST_REPEATS
    return counts_up or first.word in _SAY_REPEAT or (is_drawn and first.stands_alone)


# The other parts


def _down_to_jobs(members: Sequence[_Member]) -> list[_Member]:
    """Leaves out the names below a seed, which are a job's parts unless they log the same tags."""
    below: dict[tuple[object, ...], set[tuple[str, ...]]] = {}
    for job, names, _, depth in members:
        texts = tuple(filter(None, (_text(n, has_numbers=False) for n in names[depth:])))
        below.setdefault((*job.path.split("/")[:depth], job.tags), set()).add(texts)
    shared = {key[:-1] for key, texts in below.items() if len(texts) > 1}
    return [
        each
        if not each.depth or tuple(each.job.path.split("/")[: each.depth]) in shared
        else each._replace(names=each.names[: each.depth])
        for each in members
    ]


def _described(members: Sequence[_Member], fewest_fields: int) -> dict[str, Variation]:
    """Numbers often identify a launch, so they count only where jobs would be alike without."""
    if len(members) < max(2 * fewest_fields, 1):
        return {}
    fields = _fields(members, has_numbers=False)
    kinds = _kinds(_identities(members), *(values for _, values in fields))
    if kinds < len(members):
        more = _fields(members, has_numbers=True)
        is_shared = all(_are_shared(each[1]) for each in more if each not in fields)
        if is_shared and _kinds(_identities(members), *(values for _, values in more)) > kinds:
            fields = more
    if len(fields) < fewest_fields or (
        fewest_fields and sum(_are_shared(values) for _, values in fields) < fewest_fields
    ):
        return {}
    keys = [VARIANT, *(f"{VARIANT}{number}" for number in range(2, len(fields) + 1))]
    common = set.intersection(*({*_words(each.names[-1])} for each in members))
    found = {}
    for at, (job, names, seed, depth) in enumerate(members):
        hparams: dict[str, Hparam] = {} if seed is None else {SEED: seed}
        for key, (level, values) in zip(keys, fields, strict=False):
            if values[at]:
                hparams[key], depth = spelled_value(values[at]), max(depth, level + 1)
        parts = job.path.split("/")
        tag = _tag(names[-1], common) if len(names) == len(parts) else parts[-1]
        found[job.path] = Variation("/".join(parts[:depth]), hparams, tag)
    return found


def _fields(members: Sequence[_Member], *, has_numbers: bool) -> list[tuple[int, list[str]]]:
    """Each part that varies and that nothing else repeats: its depth, and each member's value."""
    texts = (
        [
            _text(name, has_numbers=has_numbers, is_tag=not job.tags and at == job.path.count("/"))
            for at, name in enumerate(names)
        ]
        for job, names, _, _ in members
    )
    parts = [
        (level, values)
        for level, names in enumerate(zip_longest(*texts, fillvalue=""))
        for values in _parts(names)
    ]
    are_told = 2 * sum(bool(job.told) and seed is None for job, _, seed, _ in members) > len(
        members
    )
    may_be_drawn = are_told and not all(each.job.holds_seeds for each in members)
    keys = members[0].job.told if are_told and parts else ()
    known: list[Sequence[Hashable]] = [[each.job.told.get(k) for each in members] for k in keys]
    fields: list[tuple[int, list[str]]] = []
    for level, values in parts:
        kept: list[Sequence[Hashable]] = [each for _, each in fields]
        if any(_kinds(each) == _kinds(values) == _kinds(each, values) for each in (*kept, *known)):
            continue
        if may_be_drawn:  # A name such as `calm-owl` would keep seeds apart.
            before = [_identities(members), *kept]
            if not (_are_shared(values) and _kinds(*before, values) > _kinds(*before)):
                continue
        fields.append((level, values))
    return fields


def _parts(names: Sequence[str]) -> list[list[str]]:
    """What varies in the names at one depth. `ppo_ant` has two parts, if they vary apart."""
    distinct = {*names}
    if len(distinct) < 2:
        return []
    for separator in _SEPARATORS:
        if len({len(separator.split(name)) for name in distinct}) == 1:
            columns = zip(*map(separator.split, names), strict=True)
            varying = [[*each] for each in columns if _kinds(each) > 1]
            if len(distinct) > max(map(_kinds, varying), default=len(distinct)):
                return varying
    common = set.intersection(*({*_words(name)} for name in distinct))
    short = {name: _without(name, common) for name in distinct}
    return [[short[name] for name in names]] if len({*short.values()}) > 1 else []


@lru_cache(maxsize=1 << 16)
def _text(name: str, *, has_numbers: bool, is_tag: bool = False) -> str:
    """A name less its settings and the words that say which of a job's files it is."""
    spelled = spelled_name(name)
    rest = _without_stamps(spelled.rest)
    is_metric = _meaning(rest).is_score and (is_tag or len(_words(job_of(rest))) == 1)
    if not job_of(rest) or name.lower() in listed("logger_folder"):
        return ""

    def is_left_out(word: str) -> bool:
        meaning = _meaning(word)
        is_role = meaning.is_split or word.lower() in listed("role_file")
        is_number = word not in spelled.words
        return is_role or (is_metric and meaning.is_score) or (is_number and not has_numbers)

    return _without(rest, {*filter(is_left_out, _words(rest))})


def _meaning(text: str) -> Name:
    """The digits of a long number mean nothing, so that a sweep's names are classified as one."""
    return classify(_SERIAL_DIGIT.sub("0", text))


def _tag(name: str, common: Collection[str]) -> str:
    """Its metric's words, or else the one that all its siblings have too."""
    words = _words(spelled_name(name).rest)
    if any(classify(word).is_score for word in words):
        kept = (w for w in words if w in common or classify(w).is_score or classify(w).is_split)
        return "_".join(kept)
    shared = [word for word in words if word in common and word.isalpha()]
    return "_".join(shared) or UNNAMED_TAG


def _words(name: str) -> list[str]:
    return [word for _, word in _WORD.findall(name)]


def _without(name: str, words: Collection[str]) -> str:
    kept = "".join(gap[-1:] + word for gap, word in _WORD.findall(name) if word not in words)
    return kept.lstrip(" _,;-")


def _identities(members: Sequence[_Member]) -> list[Hashable]:
    return [(seed, *job.told.items(), *job.spelled.items()) for job, _, seed, _ in members]


def _kinds(*columns: Sequence[Hashable]) -> int:
    return len(set(zip(*columns, strict=True)))


def _are_shared(values: Sequence[str]) -> bool:
    return 2 * _kinds(values) <= len(values)
