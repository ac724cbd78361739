"""The runs of each folder of a logdir, assembled anew only when the folder's files change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tb_multiformat.layouts.base import PARENT
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, join
from tb_multiformat.runs.assembly import FolderContents, assemble
from tb_multiformat.runs.precedence import mark_spare_logs, notice_for, shown_logs
from tb_multiformat.scan.logdir import Logdir, NamedFolder, distinct_name, full_name


@dataclass(frozen=True)
class Assembled:
    """One folder's runs and notices, and the objects that they were made from."""

    inputs: list[object]
    relative: list[Run]
    """Named relative to the folder's own run."""
    runs: list[Run]
    notices: list[Notice]


class FolderRuns:
    """Keeps each folder's runs, by the folder's path in the logdir."""

    def __init__(self, logdir: Logdir) -> None:
        self._logdir = logdir
        self.assembled: dict[str, Assembled] = {}

    def update(self) -> dict[str, Run]:
        """All the runs. Two never share a name, and a folder's own run has the first claim."""
        folders = self._logdir.folders
        mark_spare_logs({within: named.scanned for within, named in folders.items()})
        self.assembled = {within: self._assemble(within, each) for within, each in folders.items()}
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

    def _assemble(self, within: str, named: NamedFolder) -> Assembled:
        folder = named.scanned
        if folder.sources and not any(source.has_answer for _, source in folder.sources):
            return Assembled([], [], [], [])  # Its turn has not come yet.
        inputs: list[object] = [named, folder.spare_logs, *(s.parsed for _, s in folder.sources)]
        known = self.assembled.get(within)
        if known and [*map(id, known.inputs)] == [*map(id, inputs)]:
            return known
        contents = FolderContents(
            folder.read_path,
            [run for claim in folder.claims for run in claim.runs],
            shown_logs(folder),
            folder.side_files,
            folder.side_file_names,
            {log.file for log, s in folder.sources if folder.is_tried_by_content(log, s)},
            {name for each in folder.file_sets for name in each.samples},
            folder.has_own_events,
        )
        runs, notices = assemble(contents)
        notices += map(notice_for, sorted(folder.spare_logs))
        return Assembled(inputs, runs, [self._named(run, named) for run in runs], notices)

    def _named(self, run: Run, folder: NamedFolder) -> Run:
        first, _, rest = run.name.partition("/")
        path = join(folder.parent, rest) if first == PARENT else join(folder.name, run.name)
        name = full_name(self._logdir.entry, path)
        return replace(run, name=name, folder=folder.scanned.read_path)
