"""Which run the media of each folder belong to."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from tb_multiformat.infer.names import classify
from tb_multiformat.model.media import Media
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, ancestors, as_path
from tb_multiformat.runs.media.gallery import Gallery
from tb_multiformat.scan.logdir import Logdir, NamedFolder, full_name
from tb_multiformat.scan.media.foreign import Use, is_only_an_outputs_name
from tb_multiformat.scan.media.survey import Survey

_END_OF_WORD = re.compile(r"[-_./ ]")
_DIGITS = re.compile(r"[0-9]+")
_REDIRECTED = (".out", ".err")

Owners = dict[str, Run]
"""The runs of one folder by their names below it. `""` gets what bears no other's name."""


def surveys_by_owner(logdir: Logdir, with_runs: Container[str]) -> dict[str, dict[str, Survey]]:
    """For each folder that holds runs, the folders from it down to each one that has media."""
    found: dict[str, dict[str, Survey]] = {}
    for within, named in logdir.folders.items():
        way: dict[str, Survey] = {}
        for above in (within, *ancestors(within)) if named.scanned.survey.has_media else ():
            scanned, start = logdir.folders[above].scanned, len(above) + 1 if above else 0
            way[above] = scanned.survey
            if within[start:].partition("/")[0] in scanned.survey.links:
                break  # A linked folder is a dependency, or another run's.
            if scanned.read_path in with_runs:
                found.setdefault(above, {}).update({p[start:]: each for p, each in way.items()})
                break
            if _may_be_a_job(logdir.folders[above]):
                break
    return found


def _may_be_a_job(named: NamedFolder) -> bool:
    """It is no run of ours, or not yet, but what it holds is not the run's above either."""
    scanned = named.scanned
    if scanned.has_event_files or any(claim.runs for claim in scanned.claims):
        return True
    has_log = any(s.options.conventional or not s.has_answer for _, s in scanned.sources)
    return has_log and not is_only_an_outputs_name(scanned.within.rpartition("/")[2])


def owners_of(logdir: Logdir, named: NamedFolder, runs: Iterable[Run]) -> Owners:
    """A database's runs own nothing that lies beside it."""
    own = as_path(full_name(logdir.entry, named.name))
    below = {as_path(run.name).removeprefix(own).lstrip("/"): run for run in runs}
    owners = {name: run for name, run in below.items() if not (name and run.id)}
    tops = [name for name in owners if owners.keys().isdisjoint(ancestors(name))]
    if len(tops) > 1:
        tops.sort(key=lambda name: (_rank(name, owners[name]), _DIGITS.sub(_padded, name)))
    return {"": owners[tops[0]], **owners} if tops else owners


def _rank(name: str, run: Run) -> tuple[bool, ...]:
    """Least for the log of the training itself. It uses nothing that changes as the logs grow."""
    said = classify(name)
    return (
        not said.has("train"),
        not any(classify(t).is_score for t in run.series),
        said.is_held_out,
    )


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(20)


def use_of(named: NamedFolder, top: Survey, owners: Owners) -> Use | None:
    """What the folder of these runs is for. None for a tracker's folder of one run.

    `nohup.out` and `slurm-7.out` land wherever a job was started, so they show nothing.
    """
    scanned = named.scanned
    if top.is_personal:
        return Use("personal")
    is_described = scanned.side_files.used or any(claim.runs for claim in scanned.claims)
    has_own_log = any(
        source.options.conventional or (scanned.within and not log.file.endswith(_REDIRECTED))
        for log, source in scanned.sources
        if source.parsed.runs
    )
    if not (is_described or has_own_log or scanned.has_own_events):
        return Use("shared", frozenset(owners))
    if top.is_project:
        return Use("project")
    return None if "" in owners and owners[""].id else Use("job", frozenset(owners))


def shares(
    gallery: Gallery, owners: Owners, notices: list[Notice]
) -> Iterator[tuple[Run, dict[str, Media]]]:
    """The tags of each run. Beside `a.csv` and `b.csv`, `b_loss.png` is the second one's."""
    if len(set(owners.values())) == 1:
        yield owners[""], gallery.ending_at(_end(owners) if gallery.lone else 0)
        return
    launches, rivals = _like_runs(owners)
    unnamed = []
    for tag, media in (gallery.numbered | gallery.lone).items():
        starts = [tag[: end.start()] for end in _END_OF_WORD.finditer(tag)]
        name = next(each for each in (*reversed(starts), "") if each in owners)
        unnamed += [] if name else [tag]
        if tag in gallery.lone:
            end = _end({name: owners[name]} if name else owners)
            yield owners[name], {tag: replace(media, steps=[end])}
        elif name or len(launches) == 1:
            yield owners[name], {tag: media}
        else:
            yield from ((run, {tag: part}) for run, part in _by_launch(media, launches))
    if unnamed and rivals:
        notices.append(
            Notice(
                "showed media that are named for none of its like runs with the first of them",
                "begin a file's name with its log's, or give each job a folder",
                "guessed",
                count=len(unnamed),
                example=min(unnamed),
                kind="shared-media",
            )
        )


def _like_runs(owners: Owners) -> tuple[list[Run], list[Run]]:
    """The folder's first run with the launches that go on from it, and those that start with it."""
    first = owners[""]
    is_one_of_several = any(name and run is first for name, run in owners.items())
    if not (is_one_of_several and first.series):
        return [first], []
    like = [r for r in owners.values() if r is not first and r.series.keys() == first.series.keys()]
    later = sorted((run for run in like if _first_step(run) > _first_step(first)), key=_first_step)
    others = [run for name, run in owners.items() if name and not classify(name).split]
    return [first, *later], [*{*like} & {*others} - {*later}]


def _by_launch(media: Media, launches: list[Run]) -> Iterator[tuple[Run, Media]]:
    """Each step goes to the last launch that had begun by then, since a resume overwrites files."""
    cuts = [bisect_left(media.steps, _first_step(run)) for run in launches[1:]]
    for run, (start, stop) in zip(launches, pairwise([0, *cuts, len(media.steps)]), strict=True):
        if start < stop:
            yield run, media.take(range(start, stop))


def _first_step(run: Run) -> int:
    return min(int(each.steps[0]) for each in run.series.values())


def _end(owners: Owners) -> int:
    """A folder's own run may have no curves but those of the runs below it."""
    own = owners.get("")
    return last_step(own) if own and own.series else max(map(last_step, owners.values()))


def last_step(run: Run) -> int:
    logged = run.series or run.media
    return max((int(each.steps[-1]) for each in logged.values()), default=0)
