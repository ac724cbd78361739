"""Which run the media of each folder belong to."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from tb_multiformat.infer.names import classify
from tb_multiformat.model.media import Media
from tb_multiformat.model.run import Run, ancestors, as_path
from tb_multiformat.runs.media.gallery import Gallery
from tb_multiformat.scan.logdir import Logdir, NamedFolder, full_name
from tb_multiformat.scan.media.foreign import Use
from tb_multiformat.scan.media.survey import Survey

_END_OF_WORD = re.compile(r"[-_./ ]")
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
    return (
        scanned.has_event_files
        or any(claim.runs for claim in scanned.claims)
        or any(s.options.conventional or not s.has_answer for _, s in scanned.sources)
    )


def owners_of(logdir: Logdir, named: NamedFolder, runs: Iterable[Run]) -> Owners:
    """A database's runs own nothing that lies beside it."""
    own = as_path(full_name(logdir.entry, named.name))
    below = {as_path(run.name).removeprefix(own).lstrip("/"): run for run in runs}
    owners = {name: run for name, run in below.items() if not (name and run.id)}
    tops = [name for name in owners if owners.keys().isdisjoint(ancestors(name))]
    if len(tops) > 1:
        tops = [name for name in tops if classify(name).has("train")]
    return {"": owners[tops[0]], **owners} if len(tops) == 1 else owners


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


def shares(gallery: Gallery, owners: Owners) -> Iterator[tuple[Run, dict[str, Media]]]:
    """Beside `a.csv` and `b.csv`, `a_loss.png` is the first one's."""
    if "" in owners and len(set(owners.values())) == 1:
        yield owners[""], gallery.ending_at(_end(owners) if gallery.lone else 0)
        return
    for tag, media in (gallery.numbered | gallery.lone).items():
        starts = [tag[: end.start()] for end in _END_OF_WORD.finditer(tag)]
        name = next((each for each in (*reversed(starts), "") if each in owners), None)
        if name is not None:
            if tag in gallery.lone:
                media = replace(media, steps=[_end({name: owners[name]} if name else owners)])
            yield owners[name], {tag: media}


def _end(owners: Owners) -> int:
    """A folder's own run may have no curves but those of the runs below it."""
    own = owners.get("")
    return last_step(own) if own and own.series else max(map(last_step, owners.values()))


def last_step(run: Run) -> int:
    logged = run.series or run.media
    return max((int(each.steps[-1]) for each in logged.values()), default=0)
