"""What a store publishes. It is all that the dashboards, reports and exports see of a logdir."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tb_multiformat.model.masking import Masker
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, as_path, join
from tb_multiformat.runs.rows import nearest_row
from tb_multiformat.scan.event_names import EventNames
from tb_multiformat.scan.view import LogdirView


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Everything that a store knew at one moment. Any thread may read it without a lock."""

    runs: Mapping[str, Run] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    event_names: EventNames = field(default_factory=EventNames)
    logdirs: Sequence[LogdirView] = ()
    """One for each of the store's entries, or none before the first scan."""
    masker: Masker = field(default_factory=Masker)
    """For whoever shows a path. All other text has been masked."""

    @property
    def has_groups(self) -> bool:
        """Whether any logdir's settings ask for groups of seeds."""
        return any(logdir.group_over for logdir in self.logdirs)

    @property
    def is_idle(self) -> bool:
        """Whether there is nothing to add to what TensorBoard makes of the event files."""
        return not (self.runs or self.has_groups or any(self.event_names.edits))

    def logdir_of(self, run: str) -> LogdirView | None:
        """The logdir whose settings apply to a run, be it of logs or of event files."""
        if len(self.logdirs) == 1:
            return self.logdirs[0]
        path = nearest_row(run, self._logdirs_by_folder)
        return None if path is None else self._logdirs_by_folder[path]

    def best_for(self, run: str) -> Mapping[str, str]:
        """The `[best]` settings that apply to a run."""
        logdir = self.logdir_of(run)
        return logdir.best if logdir else {}

    def beside_events(self) -> dict[str, str]:
        """The folder of each run that has both a log and event files."""
        names = {
            (join(logdir.entry or "", logdir.run_names[path]), path)
            for logdir in self.logdirs
            for path in logdir.with_events
        }
        logged = ((name, run.folder) for name, run in self.runs.items() if run.series)
        return {name: folder for name, folder in logged if (as_path(name), folder) in names}

    def secrets_for(self, run: str) -> Masker:
        logdir = self.logdir_of(run)
        return logdir.secrets if logdir else self.masker

    @cached_property
    def _logdirs_by_folder(self) -> dict[str, LogdirView]:
        """Entries need no names, so a prefix would not tell them apart."""
        by_path = {path: logdir for logdir in self.logdirs for path in logdir.run_names}
        found = {
            join(logdir.entry or "", name): logdir
            for logdir in self.logdirs
            for name in logdir.run_names.values()
        }
        logs = ((as_path(name), by_path.get(run.folder)) for name, run in self.runs.items())
        return found | {path: logdir for path, logdir in logs if path not in found and logdir}
