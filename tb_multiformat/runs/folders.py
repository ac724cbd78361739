"""The runs of each folder of a logdir, made anew only where files have changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from tb_multiformat.layouts.base import PARENT
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, ancestors, join
from tb_multiformat.runs.assembly import assemble
from tb_multiformat.runs.jobs import Placement, Placements, Record, job_folder, place_printed
from tb_multiformat.runs.records import event_record, records_of
from tb_multiformat.scan.logdir import Logdir, NamedFolder, distinct_name, full_name

T = TypeVar("T")

_EVENT_BYTES = 1 << 20
"""How much of all the event files near console logs is looked at, within the next two bounds."""
_FEWEST_EVENT_BYTES, _MOST_EVENT_BYTES = 16 << 10, 256 << 10


@dataclass(frozen=True)
class Assembled:
    """One folder's runs and notices."""

    relative: list[Run]
    """Named relative to the folder's own run."""
    runs: list[Run]
    notices: list[Notice]


class _Memo(Generic[T]):
    """A value for each folder, which is kept while it would be made from the very same objects."""

    def __init__(self, make: Callable[..., T]) -> None:
        self._make = make
        self._known: dict[str, tuple[Sequence[object], T]] = {}

    def get(self, within: str, inputs: Sequence[object], *arguments: Any) -> T:
        known = self._known.get(within)
        if known is None or [*map(id, known[0])] != [*map(id, inputs)]:
            known = self._known[within] = inputs, self._make(*arguments)
        return known[1]

    def keep_only(self, folders: Mapping[str, object]) -> None:
        for within in self._known.keys() - folders.keys():
            del self._known[within]


class FolderRuns:
    """Keeps each folder's runs, by the folder's path in the logdir."""

    def __init__(self, logdir: Logdir) -> None:
        self._logdir = logdir
        self._records, self._events = _Memo(records_of), _Memo(event_record)
        self._glances = _Memo(event_record)
        self._needs_more: set[str] = set()
        """The jobs' folders in which a glance at the event files left printed tags unexplained."""
        self._assembled = _Memo(self._assemble)
        self._placed: dict[str, tuple[list[object], Placements]] = {}
        self.assembled: dict[str, Assembled] = {}
        self.printed_by: dict[str, str] = {}
        """For the path of each console log, that of the row which its settings describe."""

    def update(self) -> dict[str, Run]:
        """All the runs. Two never share a name, and a folder's own run has the first claim."""
        self._assemble_all()
        runs: dict[str, Run] = {}
        clashing = []
        for folder in reversed(self.assembled.values()):
            for run in folder.runs:
                if runs.setdefault(run.name, run) is not run:
                    clashing.append(run)
        for run in clashing:
            holder = runs[run.name]
            if not (holder.sources or holder.id):  # Mere settings, which describe this run too.
                runs[run.name] = replace(run, hparams={**holder.hparams, **run.hparams})
            else:
                name = distinct_name(run.name, run.id, runs)
                runs[name] = replace(run, name=name)
        return runs

    def notices(self) -> Iterator[Notice]:
        return (notice for folder in self.assembled.values() for notice in folder.notices)

    def _assemble_all(self) -> None:
        folders, records = self._logdir.folders, {}
        for memo in (self._records, self._events, self._glances, self._assembled):
            memo.keep_only(folders)
        for within, named in folders.items():
            inputs = [named.scanned, *(source.parsed for _, source in named.scanned.sources)]
            records[within] = self._records.get(within, inputs, named.scanned)
        arriving: dict[str, list[Placement]] = {}
        self.printed_by = {}
        for each in self._placements(records):
            for within in {each.home[0], each.row[0]}:
                arriving.setdefault(within, []).append(each)
            if not each.printed.run.name:
                row = join(folders[each.row[0]].name, each.row[1])
                self.printed_by |= {source.path: row for source in each.printed.run.sources}
        self.assembled = {}
        for within, named in folders.items():
            own, placed = records[within], arriving.get(within, ())
            self.assembled[within] = self._assembled.get(
                within, [named, own, *placed], named, own, placed
            )

    def _placements(self, records: Mapping[str, list[Record]]) -> Iterator[Placement]:
        folders = self._logdir.folders
        printed = {
            within: found
            for within, own in records.items()
            if (found := [each for each in own if each.is_printed])
        }
        self._place(printed, records)
        unexplained = {
            job_folder(within)
            for within, (_, placed) in self._placed.items()
            if any(r.is_sample for r in placed.better)
            and any(each.series for each in placed.by_record.values())
        }
        if not unexplained <= self._needs_more:
            self._needs_more |= unexplained
            self._place(printed, records)
        for within, (_, placed) in self._placed.items():
            scanned, placements = folders[within].scanned, placed.by_record.values()
            # An excerpt that has something to show is read whole first.
            scanned.read_whole(each.printed.file for each in placements if each.series)
            yield from (
                replace(each, series={}) if each.printed.file in scanned.to_read_whole else each
                for each in placements
            )

    def _place(
        self, printed: Mapping[str, list[Record]], records: Mapping[str, list[Record]]
    ) -> None:
        folders = self._logdir.folders
        better = self._better_records(records, [*map(job_folder, printed)]) if printed else {}
        earlier, self._placed = self._placed, {}
        for within, own in printed.items():
            top = folders[job_folder(within)].scanned
            inputs: list[object] = [top, *own, *better[top.within]]
            known, placed = earlier.get(within, ([], Placements()))
            if known != inputs:
                has_config = any(claim.runs for claim in top.claims)
                placed = place_printed(own, better[top.within], placed, has_config=has_config)
            self._placed[within] = inputs, placed

    def _better_records(
        self, records: Mapping[str, list[Record]], tops: Sequence[str]
    ) -> dict[str, list[Record]]:
        """The tables and the event files at or below each of these folders."""
        folders, better = self._logdir.folders, {top: list[Record]() for top in tops}
        below = {w: [p for p in (w, *ancestors(w)) if p in better] for w in folders}
        with_events = {w for w in folders if below[w] and folders[w].scanned.has_own_events}
        share = _EVENT_BYTES // max(len(with_events), 1)
        most = min(max(share, _FEWEST_EVENT_BYTES), _MOST_EVENT_BYTES)
        for within, above in below.items():
            found = [e for e in records[within] if not e.is_printed and e.curves] if above else []
            if within in with_events:
                scanned = folders[within].scanned
                if self._needs_more.isdisjoint(above):
                    found.append(self._glances.get(within, [scanned], scanned, _FEWEST_EVENT_BYTES))
                else:
                    found.append(self._events.get(within, [scanned], scanned, most))
            for top in above:
                better[top] += found
        return better

    def _assemble(
        self, named: NamedFolder, records: Sequence[Record], placed: Sequence[Placement]
    ) -> Assembled:
        sources = named.scanned.sources
        if sources and not any(source.has_answer for _, source in sources):
            return Assembled([], [], [])  # Its turn has not come yet.
        runs, notices = assemble(named.scanned, records, placed)
        return Assembled(runs, [self._named(run, named) for run in runs], notices)

    def _named(self, run: Run, folder: NamedFolder) -> Run:
        first, _, rest = run.name.partition("/")
        path = join(folder.parent, rest) if first == PARENT else join(folder.name, run.name)
        name = full_name(self._logdir.entry, path)
        return replace(run, name=name, folder=folder.scanned.read_path)
