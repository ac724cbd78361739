"""At the end of a log: what its runs and tags are called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from fnmatch import fnmatchcase

from tb_multiformat.console import settings, words
from tb_multiformat.console.curves import (
    Curves,
    curves_of,
    first_lines,
    shows_training,
    worth_showing,
)
from tb_multiformat.console.progress import MOST_STREAMS, Progress
from tb_multiformat.console.shapes import distinct
from tb_multiformat.console.streams import Key
from tb_multiformat.formats.interleaved import Account
from tb_multiformat.model.notice import NotALogError, Notice, set_in_settings, tally
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.model.run import LineShape, Run, Status, join
from tb_multiformat.model.series import Series

PATTERN_REMEDY = set_in_settings("pattern")

_MOST_SHAPES = 40


def conclude(
    tables: Mapping[str, Account], progress: Progress, options: ReadOptions, modified: float
) -> Account:
    every = [
        curves
        for key, stream in progress.streams.items()
        if (table := tables.get(str(stream.number)))
        and (curves := curves_of(key, stream, table, modified)).series
    ]
    if not (options.log or any(map(shows_training, every))):
        raise NotALogError("no line recurs with a score and a counter", PATTERN_REMEDY)
    if not (kept := worth_showing(every, is_vouched_for=bool(options.log))):
        raise NotALogError("no line recurs with named numbers", PATTERN_REMEDY)
    jobs = _jobs(kept)
    tags = _tags(kept, jobs)
    runs: dict[tuple[int, str], dict[str, Series]] = {}
    shapes: dict[Key, LineShape] = {}
    for each in sorted(kept, key=lambda each: each.stream.line):
        named = {tags[_place(each, jobs), name]: series for name, series in each.series.items()}
        named = {t: s for t, s in named.items() if not any(fnmatchcase(t, d) for d in options.drop)}
        label = each.key.label if each.key.label in jobs else ""
        runs.setdefault((each.key.launch, label), {}).update(named)
        shapes.setdefault(_place(each, jobs), LineShape(each.stream.sample, tuple(named)))
    notices = [notice for each in kept if each.stream.meaning.has_score for notice in each.notices]
    if progress.has_too_many_streams:
        cause = f"has over {MOST_STREAMS:,} kinds of line, and later kinds are left out"
        notices.append(Notice(cause, PATTERN_REMEDY, kind="too-many-shapes"))
    step = ", ".join(dict.fromkeys(each.axis for each in kept if each.points > 1))
    named_runs = _runs(runs, kept, progress, notices)
    return Account(named_runs, tally(notices), step, tuple(shapes.values())[:_MOST_SHAPES])


def _jobs(kept: list[Curves]) -> set[str]:
    """A label tells jobs apart if the same lines also come under another label."""
    labels: dict[Key, set[str]] = {}
    for each in kept:
        if each.key.label and each.stream.is_counted and each.points > 1:
            labels.setdefault(each.kind, set()).add(each.key.label)
    jobs = {label for found in labels.values() if len(found) > 1 for label in found}
    names = {label.partition("=")[0] for label in jobs if "=" in label}
    return jobs | {e.key.label for e in kept if e.key.label.partition("=")[0] in names}


def _place(curves: Curves, jobs: set[str]) -> Key:
    return curves.kind if curves.key.label in jobs else curves.key._replace(launch=0)


def _tags(kept: list[Curves], jobs: set[str]) -> dict[tuple[Key, str], str]:
    """The first to use a name keeps it. Later ones in its run add what sets them apart."""
    tags: dict[tuple[Key, str], str] = {}
    holders: dict[str, Curves] = {}
    runs: dict[Key, set[tuple[int, str]]] = {}
    for each in kept:
        label = each.key.label if each.key.label in jobs else ""
        runs.setdefault(_place(each, jobs), set()).add((each.key.launch, label))
    taken: dict[tuple[int, str], set[str]] = {}
    for each in kept:
        place = _place(each, jobs)
        for name in each.series:
            if (place, name) in tags:
                continue
            tag = name if words.split_in(name) else join(each.key.split, name)
            in_use = set().union(*(taken.get(run, ()) for run in runs[place]))
            if tag in in_use:
                tag = distinct(_set_apart(tag, each, holders[tag]), in_use)
            tags[place, name], holders[tag] = tag, each
            for run in runs[place]:
                taken.setdefault(run, set()).add(tag)
    return tags


def _set_apart(tag: str, curves: Curves, holder: Curves) -> str:
    if curves.axis != holder.axis and curves.points > 1 and "epoch" in (curves.axis, holder.axis):
        return f"{tag} (per {'epoch' if curves.axis == 'epoch' else 'step'})"
    theirs = [holder.key.label, *holder.key.topic.lead.split()]
    own = [w for w in (curves.key.label, *curves.key.topic.lead.split()) if w and w not in theirs]
    return f"{tag} ({' '.join(own)})" if own else tag


def _runs(
    found: dict[tuple[int, str], dict[str, Series]],
    kept: list[Curves],
    progress: Progress,
    notices: list[Notice],
) -> list[Run]:
    """The last launch under a label is its run, and the earlier ones are passes below it."""
    starts = first_lines(kept)
    passes, seen = Counter(label for _, label in found), Counter[str]()
    runs = []
    for (number, label), series in found.items():
        launch = progress.launches[number]
        messages = tuple(text for line, text, _ in launch.settings if line < starts[number])
        hparams = dict(settings.hparams_of(messages))
        seen[label] += 1
        is_last = seen[label] == passes[label]
        ends_log = (number, label) == next(reversed(found))
        status: Status | None = "unknown" if progress.has_failed and not is_last else None
        if launch.has_failed or (ends_log and progress.has_failed):
            status = "failure"
        runs.append(
            Run(label if is_last else join(label, f"pass={seen[label]}"), series, hparams, status)
        )
    if len(found) > len(passes):
        cause = "the log holds several launches; earlier ones are runs named pass=N"
        notices.append(Notice(cause, level="guessed", kind="restarted"))
    return runs
