"""Decides what one job is: the run that each log, side file and printed line belongs to.

Two files are one job's if their values agree, if they have one name, or if they lie together
and neither name tells of another job. Within a job, each tag comes from its best record, and a
console log, which rounds, is the worst.
"""

from __future__ import annotations

import math
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

from tb_multiformat.infer.names import classify, listed
from tb_multiformat.infer.spelled_settings import job_of
from tb_multiformat.layouts.loose_text import stem_of
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.hparams import agree, hparam_text, united
from tb_multiformat.model.run import Hparam, Run, ancestors, join
from tb_multiformat.model.series import Series
from tb_multiformat.reading.merging import merge_by_name
from tb_multiformat.runs import same_metric

_MOST_FILES_COMPARED = 16
_EPOCHS_OF_A_CONTRADICTION = 6
_NAMED_BY_A_LOGGER = re.compile(r"version_\d+|[a-z]{3}\d\d(_\d\d){3}_.*|(?=.{12})[\d_]+")
_PLAIN_WORD = re.compile(r"[a-z][\w-]*")
_COPY_WORDS = "|".join(listed("copy_word"))
_COPY = re.compile(rf"(?i)^copy of |[ _.-]*(\((\d+|copy)\)|(?<![a-z])({_COPY_WORDS})( \d+)?)")


@dataclass(frozen=True, eq=False)
class Record:
    """One run as one file tells it, or as a sample of a folder's event files does."""

    within: str
    """The path of its folder in the logdir."""
    log: str
    """The file's run, below the folder's own. `run.name` is relative to this."""
    run: Run
    is_printed: bool = False
    is_sample: bool = False
    is_forced: bool = False
    """The settings ask for all of it, whatever other files hold."""

    @property
    def name(self) -> str:
        return join(self.log, self.run.name)

    @property
    def file(self) -> str:
        return posixpath.basename(self.run.sources[0].path)

    @cached_property
    def curves(self) -> dict[str, Series]:
        return {tag: s for tag, s in self.run.series.items() if s.count > 1 or self.is_sample}

    def full_tag(self, tag: str) -> str:
        """The `loss` of `val.csv`, or of a folder `validation`, is a validation loss."""
        place = classify(posixpath.basename(join(self.within, self.name)))
        is_split = bool(place.split) and not (job_of(place.plain) or classify(tag).split)
        return join(place.split if is_split else "", tag)


def job_folder(path: str) -> str:
    """The folder that the console logs in this one are about: the one above `logs`, or itself."""
    parent, name = posixpath.split(path)
    return parent if name.lower() in listed("log_folder") else path


# The files of one folder


def name_logs(records: Sequence[Record], *, is_tracked: bool) -> list[Record]:
    """One folder's records, where those of one job have one name."""
    if len(records) == 1 and not records[0].is_printed:
        return list(records)
    saved = _with_copies_renamed([each for each in records if not each.is_printed])
    printed = _with_copies_renamed(_with_streams_joined([e for e in records if e.is_printed]))
    logs = {each.log for each in printed}
    jobs = {log for log in logs if job_of(log)} | {
        each.log for each in saved if job_of(each.log) and any(map(_is_score, each.curves))
    }
    plain = [log for stem in listed("plain_stem") for log in sorted(logs) if log.lower() == stem]
    own = next(iter(logs if is_tracked and len(logs) == 1 else plain), "")
    if "" not in logs and (jobs <= {own} or (is_tracked and len(logs) == 1)):
        printed = [replace(each, log="") if each.log == own else each for each in printed]
    return [*saved, *printed]


def _is_score(tag: str) -> bool:
    return classify(tag).is_score


def is_stderr(file: str) -> bool:
    return bool(re.search(r"(?i)(\.err|\.e\d+|stderr(\.log|\.txt)?)$", file))


def stream_name(file: str) -> str:
    """The same for `job.out` and `job.err`, and for a scheduler's `job.o12` and `job.e12`."""
    return re.sub(r"(?i)stderr$", "stdout", re.sub(r"\.e(\d+)$", r".o\1", stem_of(file)))


def _with_streams_joined(printed: Sequence[Record]) -> list[Record]:
    """What a job wrote to standard error adds to its standard output."""
    jobs: dict[tuple[str, str], Record] = {}
    apart = []
    for each in sorted(printed, key=lambda each: is_stderr(each.file)):
        out = jobs.setdefault(key := (stream_name(each.file), each.run.name), each)
        if out is not each and is_stderr(each.file):
            rest = replace(each.run, series=_unrecorded(each, [out]), status=None)
            jobs[key] = replace(out, run=merge_by_name([out.run, rest], [])[0])
        elif out is not each:
            apart.append(each)
    return [*jobs.values(), *apart]


def _with_copies_renamed(records: list[Record]) -> list[Record]:
    """The same rows saved twice, as CSV and as JSON lines for instance, get the shorter name."""
    files: dict[str, list[Record]] = {}
    for each in sorted(records, key=lambda each: (len(each.log), each.log)):
        if each.run.series:
            files.setdefault(each.file, []).append(each)
    renamed: dict[str, str] = {}
    for kept, copy in combinations(files.values(), 2) if len(files) <= _MOST_FILES_COMPARED else ():
        log = copy[0].log
        if log != kept[0].log and log not in renamed and _is_copy(kept, copy):
            renamed[log] = renamed.get(kept[0].log, kept[0].log)
    return [replace(e, log=renamed[e.log]) if e.log in renamed else e for e in records]


def _is_copy(file: Sequence[Record], other: Sequence[Record]) -> bool:
    """Two seeds of a deterministic job have the same rows too, but in files that are alike."""
    (stem, suffix), (other_stem, other_suffix) = split_name(file[0].file), split_name(other[0].file)
    if suffix == other_suffix and _COPY.sub("", stem) != _COPY.sub("", other_stem):
        return False
    runs = {each.run.name: each.run for each in other}
    return len(file) == len(other) and all(
        each.run.name in runs and _has_same_rows(each.run, runs[each.run.name]) for each in file
    )


def _has_same_rows(run: Run, other: Run) -> bool:
    fewer, more = sorted((run.series, other.series), key=len)
    if run.id or other.id or not agree(run.hparams, other.hparams):
        return False
    if 2 * len(fewer) <= len(more) or not fewer.keys() <= more.keys():
        return False
    return all(same_metric.has_same_points(series, more[tag]) for tag, series in fewer.items())


def main_run(runs: Collection[str]) -> str:
    """The run that a folder's other side files describe: its only one, or else the folder's own."""
    return next(iter(runs)) if len(runs) == 1 else ""


def with_shared_settings(runs: list[Run]) -> list[Run]:
    """`train.csv` and `val.csv` are one row, and a folder's settings describe its only log."""
    logged = [run for run in runs if run.sources]
    splits = [run for run in logged if not (run.id or job_of(run.name))]
    if len(splits) > 1 and any(run.name and run.hparams for run in splits):
        varying = {
            t
            for run in splits
            for t, s in run.series.items()
            if same_metric.has_several_values(s.values)
        }
        chosen = ({k: v for k, v in run.hparams.items() if k not in varying} for run in splits)
        if (hparams := united(chosen)) is None:
            return runs
        bare = [replace(run, hparams={}) if run.name and run in splits else run for run in runs]
        return merge_by_name([*bare, Run(hparams=hparams)], []) if hparams else bare
    own = next((run for run in runs if not run.name), None)
    if own is None or own.id or own.sources or len(logged) != 1 or logged[0].id:
        return runs
    return [replace(r, hparams={**own.hparams, **r.hparams}) if r in logged else r for r in runs]


def settings_of_parts(
    job: Run, parts: Iterable[Mapping[str, Hparam]], *, in_event_files: bool = False
) -> dict[str, Hparam] | None:
    """The united settings of the rows below a job. None if they are jobs of their own."""
    if (hparams := united(parts)) is None:
        return None
    if in_event_files:
        return hparams if job.id or _agrees_with_events(job, hparams) else None
    return hparams if agree(job.hparams, hparams) else None


def _agrees_with_events(job: Run, native: Mapping[str, Hparam]) -> bool:
    """Numbers decide, since a logger writes a list or a path otherwise than a config does.

    Plain words count too where the job has no log, for its config may be a project's defaults.
    """

    def differs(ours: Hparam, theirs: Hparam) -> bool:
        if isinstance(theirs, float) and not isinstance(ours, str):
            return not math.isclose(ours, theirs, rel_tol=1e-4)
        words = {hparam_text(ours).lower(), hparam_text(theirs).lower()}
        return not job.series and len(words) > 1 and all(map(_PLAIN_WORD.fullmatch, words))

    dotted = {name.replace("/", "."): value for name, value in native.items()}
    return not any(differs(job.hparams[name], dotted[name]) for name in dotted.keys() & job.hparams)


def jobs_among(paths: Collection[str]) -> set[str]:
    """The paths of the jobs that these runs make up. Splits side by side are their folder's."""
    tops = [path for path in paths if not any(above in paths for above in ancestors(path))]
    parts = [path for path in tops if not job_of(posixpath.basename(path))]
    counts = Counter(map(posixpath.dirname, parts))
    return {*tops} - {*parts} | {
        parent if counts[parent := posixpath.dirname(path)] > 1 else path for path in parts
    }


# Console logs, and the better records at or below their job's folder


@dataclass(frozen=True)
class Placement:
    """Where one run of a console log goes, and what is left of it."""

    printed: Record
    series: dict[str, Series]
    """The tags that no better record of its job has."""
    home: tuple[str, str]
    """The folder and the name of the run that gets those."""
    row: tuple[str, str]
    """Likewise for its settings and its status."""
    agreeing: Sequence[Record] = ()
    """The better records that have its values."""
    job: Sequence[Record] = ()
    """Those, and the ones that are its job's by their place."""


@dataclass(frozen=True)
class Placements:
    """Those of one folder's console logs, and the better records that they were compared with."""

    by_record: Mapping[Record, Placement] = field(default_factory=dict)
    better: frozenset[Record] = frozenset()


def place_printed(
    printed: Sequence[Record], better: Sequence[Record], earlier: Placements, *, has_config: bool
) -> Placements:
    """`printed` are the console logs of one folder. `earlier` only saves work.

    `has_config` says that a file of settings makes their job's folder a row.
    """
    known, present = earlier.by_record, frozenset(better)
    old = [e for e in printed if e in known and present.issuperset(known[e].agreeing)]
    agreeing = _agreeing(old, [record for record in better if record not in earlier.better])
    agreeing = {each: [*known[each].agreeing, *more] for each, more in agreeing.items()}
    agreeing |= _agreeing([each for each in printed if each not in agreeing], better)
    taken = {record for records in agreeing.values() for record in records}
    places = _Places(job_folder(printed[0].within), better)
    occupied = {
        (record.within, tag) for record in better if not record.name for tag in record.curves
    }
    is_alone = len({each.log for each in printed}) == 1
    placements = {}
    for each in printed:
        around = (r for r in places.around(each, is_alone=is_alone) if r not in taken)
        beside = (r for r in around if not _is_another_launch(each, r))
        job = [] if each.is_forced else [*dict.fromkeys([*agreeing[each], *beside])]
        is_known = each in known and known[each].job == job
        series = known[each].series if is_known else _unrecorded(each, job)
        home = row = each.within, each.name
        if len(series) < len(each.run.series):
            best = min(job, key=_main_record_first)
            home = row = best.within, best.name
            if len(job) == len(better) and (
                len(job) > 1 or (has_config and best.within != places.top)
            ):
                row = places.top, ""
        elif not each.name and any((each.within, tag) in occupied for tag in series):
            home = row = each.within, stem_of(each.file)  # Two jobs never share a curve.
        placed = Placement(each, series, home, row, agreeing[each], job)
        placements[each] = known[each] if known.get(each) == placed else placed
    return Placements(placements, present)


def _is_another_launch(printed: Record, record: Record) -> bool:
    """Whether they differ in each epoch's validation loss, which is never a running mean."""
    return any(
        series.unit == exact.unit == "epoch"
        and same_metric.has_same_name(tag, record.full_tag(other))
        and min(series.count, exact.count) >= _EPOCHS_OF_A_CONTRADICTION
        and not same_metric.rounds(series, exact, throughout=False)
        for tag, series in printed.curves.items()
        if classify(tag).is_held_out and "loss" in classify(tag).words
        for other, exact in record.curves.items()
    )


def _main_record_first(record: Record) -> tuple[bool, int, str]:
    path = join(record.within, record.name)
    return classify(record.full_tag("")).is_held_out, len(path), path


def _agreeing(printed: Sequence[Record], better: Sequence[Record]) -> dict[Record, list[Record]]:
    """For each console log, the records in which one of its scores has the same values."""
    found: dict[Record, list[Record]] = {each: [] for each in printed}
    if not (printed and better):
        return found
    curves = [(record, series) for record in better for series in record.curves.values()]
    index = same_metric.ValueIndex([series for _, series in curves])
    for each, records in found.items():
        for tag, series in each.curves.items():
            is_telling = _is_score(tag) and same_metric.has_several_values(series.values)
            for record, exact in (curves[at] for at in index.near(series)) if is_telling else ():
                if record not in records and same_metric.rounds(series, exact, throughout=False):
                    records.append(record)
    return found


def _unrecorded(printed: Record, job: Sequence[Record]) -> dict[str, Series]:
    """The printed series that none of these records has, under any name."""

    def is_recorded(tag: str, series: Series, record: Record) -> bool:
        if series.is_lone_score:  # It is no point of the record's curve, but it may be the last.
            lasts = (each.take(slice(-1, None)) for each in record.curves.values())
            return any(same_metric.rounds(series, last, throughout=False) for last in lasts)
        tags = map(record.full_tag, record.curves)
        return any(same_metric.has_same_name(printed.full_tag(tag), each) for each in tags) or any(
            same_metric.rounds(
                series, exact, throughout=not (record.is_sample or exact.omitted or series.omitted)
            )
            for exact in record.curves.values()
        )

    return {
        tag: series
        for tag, series in printed.run.series.items()
        if not any(is_recorded(tag, series, record) for record in job)
    }


class _Places:
    """The records at or below a folder, by what their paths say of whose they are."""

    def __init__(self, top: str, records: Sequence[Record]) -> None:
        self.top = top
        self._by_name: dict[tuple[str, str], list[Record]] = {}
        self._by_job: dict[tuple[str, ...], list[Record]] = {}
        for each in records:
            self._by_name.setdefault((each.within, each.name), []).append(each)
            parts = join(each.within[len(top) :].lstrip("/"), each.name).split("/")
            # A logger's folders, and files named for their role, name no job.
            jobs = (job_of(p) for p in parts if p.lower() not in listed("logger_folder"))
            self._by_job.setdefault(tuple(filter(None, jobs)), []).append(each)

    def around(self, printed: Record, *, is_alone: bool) -> list[Record]:
        """Those that are named like a console log, or lie around the only one and name no job."""
        found = self._by_name.get((printed.within, printed.name), [])
        if printed.run.name:  # An earlier launch or a fold.
            return found
        if job := job_of(printed.log):
            found = found + self._by_job.get((job,), [])
        if is_alone or not printed.log:
            found = found + self._by_job.get((), self._only_launch())
        return found

    def _only_launch(self) -> list[Record]:
        """The records in a folder that a logger named, if there is just one: `version_0`."""
        names, records = next(iter(self._by_job.items()), ((), []))
        return (
            records
            if len(self._by_job) == 1 and all(map(_NAMED_BY_A_LOGGER.fullmatch, names))
            else []
        )
