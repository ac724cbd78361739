"""Tells the settings that somebody chose from those that only repeat which run this is.

A saved config also holds an output folder, a run name and a start time. These differ between
any two runs, so they have to be set aside before two configs can be called equal.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from tb_multiformat.infer.names import classify
from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.run import Hparam

BLANK = "*"

_TIME = re.compile(
    r"(?<!\d)(?:(?:20\d\d[-_./]?\d\d[-_./]?\d\d|[A-Z][a-z]{2}\d\d)[-_T /]{0,2}"
    r"\d\d[-_:.h]?\d\d(?:[-_:.m]?\d\d(?:[.,_]\d{3,9})?)?|[12]\d{9}(?:\.\d+|\d{3})?)(?!\d)"
)
_NAMES_A_RUN = re.compile(
    r"""(?<![a-z])(run|exp|experiment|job|trial|version|label|tag|comment|wandb|out|output|save|log
        |logger|result|checkpoint|ckpt)s?([\W_]?(name|id|uid|uuid|path|file|prefix|root))?$
    | ^((args|config|train|trainer)[\W_])?(name|id|uid|uuid|path|prefix)$
    | (?<!data)(?<!data[\W_])(?<!dataset[\W_])(dir|directory|folder)$""",
    re.VERBOSE | re.IGNORECASE,
)
"""`run_name` repeats its folder's name, whereas the folder `vit` is named after its `model`."""
_DRAWN_ID = re.compile(r"[a-f\d]{32}")
_FEWEST_FOR_NO_COINCIDENCE = 3


class Job(NamedTuple):
    """A run, as far as it matters to whether it repeats another."""

    name: str
    id: str
    hparams: Mapping[str, Hparam]
    seeds: tuple[str, ...] = ()
    """What is known to differ between the repeats of one setting."""


def chosen_settings(jobs: Sequence[Job]) -> list[dict[str, Hparam]]:
    """Each job's hparams, less those that repeat who it is. In a text, that part becomes `*`."""
    uses = Counter(part for job in jobs for part in set(job.name.split("/")))
    own_names = [_own_names(job, uses) for job in jobs]
    # A tracker's id is nobody's choice, whichever setting holds it.
    ids = [[job.id, job.id[:8]] if _DRAWN_ID.fullmatch(job.id) else [] for job in jobs]
    chosen = [_comparable(job.hparams) for job in jobs]
    holders: dict[str, list[int]] = {}
    for at, job in enumerate(jobs):
        for key in job.hparams:
            holders.setdefault(key, []).append(at)
    for key, places in holders.items():
        values = [chosen[at][key] for at in places]
        if len(set(values)) == 1:
            continue
        seeds = [jobs[at].seeds for at in places]
        known = own_names if _NAMES_A_RUN.search(key) else ids
        names = [known[at] for at in places]
        if _is_start_time(key, values) or _is_repeated_number(key, values, seeds, names):
            for at in places:
                del chosen[at][key]
        elif all(isinstance(value, str) for value in values):
            for at, text in zip(
                places, _blanked(list(map(str, values)), seeds, names), strict=True
            ):
                chosen[at][key] = text
    return chosen


def apart_from_names(jobs: Sequence[Job]) -> list[dict[str, Hparam]]:
    """As `chosen_settings` where any job may repeat any other. A real seed stays a setting."""
    # Each gets a seed of its own, which no text can hold.
    jobs = [job._replace(seeds=(f"\0{at}",)) for at, job in enumerate(jobs)]
    seeds = sorted(filter(_is_seed, {key for job in jobs for key in job.hparams}))
    return [
        settings | {key: job.hparams[key] for key in seeds if key in job.hparams}
        for job, settings in zip(jobs, chosen_settings(jobs), strict=True)
    ]


def _is_seed(key: str) -> bool:
    return classify(key).has("seed") or classify(key).words >= {"random", "state"}


def _comparable(hparams: Mapping[str, Hparam]) -> dict[str, Hparam]:
    """NaN equals nothing, but its text does."""
    return {key: v if v == v else hparam_text(v) for key, v in hparams.items()}


def _own_names(job: Job, uses: Counter[str]) -> list[str]:
    """Longest first. A folder that other runs lie in too is no name of this one."""
    *above, leaf = job.name.split("/")
    names = {job.name, leaf, job.id, job.id[:8], *(part for part in above if uses[part] == 1)}
    return sorted(names - {"", "."}, key=lambda name: (-len(name), name))


def _is_start_time(key: str, values: list[Hparam]) -> bool:
    is_named_so = classify(key).has("launch_time")
    return is_named_so and all(_TIME.match(hparam_text(value)) for value in values)


def _is_repeated_number(
    key: str, values: list[Hparam], seeds: list[tuple[str, ...]], names: list[list[str]]
) -> bool:
    """A second seed that follows the first, or a job's number that is also its folder's name."""
    if not all(hparam_text(value).isdigit() for value in values):
        return False
    texts = list(map(hparam_text, values))
    if _is_seed(key):
        return len(set(zip(seeds, texts, strict=True))) == len(set(seeds))
    if len(set(texts)) < _FEWEST_FOR_NO_COINCIDENCE:
        return False
    is_name = len(set(texts)) == len(texts) and all(map(list.__contains__, names, texts))
    return is_name or all(map(tuple.__contains__, seeds, texts))


def _blanked(texts: list[str], seeds: list[tuple[str, ...]], names: list[list[str]]) -> list[str]:
    """Blanks as little as makes the texts of different seeds equal: seeds, then times, then names.

    A text that several seeds have, such as `gpt2` beside seed 2, is a choice and stays whole.
    """
    shared = _sharers(([text] for text in texts), seeds)
    stages: list[Callable[[str, list[str]], str]] = [
        lambda text, _: text,
        lambda text, _: _TIME.sub(BLANK, text),
        lambda text, own: _TIME.sub(BLANK, blank_all(text, own)),
    ]
    best, fewest_alone = texts, len(texts) + 1
    for stage in stages:
        options = [
            [text] if shared[text] > 1 else seed_blanks(stage(text, own), each)
            for text, each, own in zip(texts, seeds, names, strict=True)
        ]
        sharers = _sharers(options, seeds)
        picked = [max(each, key=sharers.__getitem__) for each in options]
        if (alone := sum(sharers[text] == 1 for text in picked)) < fewest_alone:
            best, fewest_alone = picked, alone
        if not alone:
            break
    return best


def blank_seeds(texts: Sequence[str], seeds: Sequence[tuple[str, ...]]) -> list[str]:
    """Each text with its seed blanked, at the place where that makes it equal to most others."""
    options = list(map(seed_blanks, texts, seeds))
    sharers = _sharers(options, seeds)
    return [max(each, key=sharers.__getitem__) for each in options]


def _sharers(options: Iterable[list[str]], seeds: Sequence[tuple[str, ...]]) -> Counter[str]:
    """For each text, how many different seeds have it among their options."""
    pairs = {(text, seed) for texts, seed in zip(options, seeds, strict=True) for text in texts}
    return Counter(text for text, _ in pairs)


def seed_blanks(text: str, seeds: Sequence[str]) -> list[str]:
    """The text itself, and each way to blank the seed in it: `layers2_seed2` has it twice."""
    singly = [
        text[:start] + BLANK + text[end:] for seed in seeds for start, end in _spans(text, seed)
    ]
    return [text, *reversed(singly), blank_all(text, seeds)]


def blank_all(text: str, words: Iterable[str]) -> str:
    for word in words:
        for start, end in reversed(_spans(text, word)):
            text = text[:start] + BLANK + text[end:]
    return text


def _spans(text: str, word: str) -> list[tuple[int, int]]:
    """Where a word stands whole. Seed 1 is in `s1` and `run_001`, and not in `12` or `0.1`."""
    if not word or word not in text:
        return []
    pattern = rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"
    if word.isdigit():
        pattern = rf"(?<!\d)(?<!\d\.)0*{word}(?!\.?\d)"
    return [match.span() for match in re.finditer(pattern, text)]
