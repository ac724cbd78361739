"""A Guild run's logs, in the form in which Guild reads scalars from event files."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from tb_multiformat.layouts.base import PARENT
from tb_multiformat.model.file_names import SETTINGS_FILE
from tb_multiformat.model.run import Run, as_path, join
from tb_multiformat.model.series import Series
from tb_multiformat.reading import registry
from tb_multiformat.reading.cache import code_version
from tb_multiformat.scan.event_names import is_export, logged_tags
from tb_multiformat.scan.logdir import Logdir
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import load_once

Scalar = tuple[str, float, int]
"""Tag, value and step."""


class ScalarSource(NamedTuple):
    """What `guild.tfevent.scalar_readers` yields."""

    path: str
    """A folder in the run. Guild shows its scalars as `folder#tag`."""
    digest: str
    """Guild goes through `scalars` only when this differs from the one in its index."""
    scalars: Iterable[Scalar]


class _Lazy:
    """Scalars that are read when someone goes through them."""

    def __init__(self, read: Callable[[], Iterator[Scalar]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[Scalar]:
        return self._read()


def with_logs(run_dir: str, events: Iterable[ScalarSource]) -> list[ScalarSource]:
    """Guild's own sources for a run, with the run's logs and those of its steps added."""
    sources = {
        os.path.normpath(source.path): source
        for source in events
        if not is_export(os.path.relpath(source.path, run_dir).replace(os.sep, "/"))
    }
    for folder in _with_steps(Path(run_dir)):
        logs = _RunLogs(folder, sources.get(os.path.normpath(folder / ".guild")))
        for path in logs.paths:
            theirs = sources.get(path) or ScalarSource(path, "", ())
            scalars = _Lazy(partial(logs.scalars, path, theirs.scalars))
            sources[path] = ScalarSource(path, theirs.digest + logs.digest, scalars)
    return list(sources.values())


def _with_steps(run: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Guild counts the scalars of a pipeline's steps, to which it links, as the pipeline's too."""
    if (real := run.resolve()) not in above and (run / ".guild/opref").exists():
        yield run
        for link in filter(Path.is_symlink, sorted(run.iterdir())):
            yield from _with_steps(link, above | {real})


class _RunLogs:
    """The logs of one run. They are found and stamped at once, and parsed on first use."""

    def __init__(self, folder: Path, printed: ScalarSource | None) -> None:
        """`printed` are its output scalars, which Guild took from its console."""
        self._folder, self._printed = folder, printed
        self._printed_path = os.path.normpath(folder / ".guild")
        self._options = _options(folder)
        logdir = Logdir(None, str(folder), self._options, registry.installed(), None)
        logdir.scan(None)
        self._path_of_file: dict[str, str] = {}
        state: list[object] = [code_version(), printed and printed.digest]
        for within, named in logdir.folders.items():
            for log, source in named.scanned.sources:
                below = "" if log.run.startswith(PARENT) else log.run
                self._path_of_file[source.path] = os.path.normpath(folder / within / below)
                stamps = source.current_stamps()
                readers = [(form.name, form.version) for form in source.formats]
                state += [source.path, source.options, readers, stamps]
                if any(stamp and logdir.disk.may_change_unseen(stamp) for stamp in stamps):
                    state.append(time.time())
        self.digest = hashlib.blake2b(ascii(state).encode(), digest_size=16).hexdigest()

    @property
    def paths(self) -> list[str]:
        """The sources whose scalars depend on these logs."""
        logged = sorted(set(self._path_of_file.values()))
        return [*logged, self._printed_path] if logged and self._printed else logged

    def scalars(self, path: str, events: Iterable[Scalar]) -> Iterator[Scalar]:
        """As in the dashboards: a run's event files beat its logs, which beat what it printed."""
        if path == self._printed_path:
            runs = self._runs
            beaten = logged_tags(next((r for r in runs if self._is_own(r)), None), runs)
            yield from (scalar for scalar in self._output if scalar[0] not in beaten)
            return
        taken = set()
        for scalar in events:
            taken.add(scalar[0])
            yield scalar
        printed = {tag for tag, _, _ in self._output}
        for tag, series in self._series(path):
            if tag in taken or (series.is_lone_score and tag in printed):
                continue
            # Guild's `step` column is the last step of whichever tag sorts first.
            steps = [self._last_step] if series.is_lone_score else series.steps.tolist()
            yield from ((tag, v, s) for v, s in zip(series.values.tolist(), steps, strict=True))

    def _series(self, path: str) -> Iterator[tuple[str, Series]]:
        """Where the files of one source hold several runs, their names go before the tags."""
        runs = [run for run in self._runs if self._path_of(run) == path]
        names = [as_path(run.name).split("/") for run in runs]
        shared = len(os.path.commonprefix(names))  # noqa: RUF071 - of lists of names
        for run, name in zip(runs, names, strict=True):
            yield from ((join(*name[shared:], tag), each) for tag, each in run.series.items())

    def _path_of(self, run: Run) -> str | None:
        return self._path_of_file.get(run.sources[0].path)

    def _is_own(self, run: Run) -> bool:
        return self._path_of(run) == os.path.normpath(self._folder)

    @cached_property
    def _runs(self) -> list[Run]:
        runs = load_once([(None, str(self._folder))], self._options).snapshot.runs
        return [run for run in runs.values() if run.series and run.sources]

    @cached_property
    def _output(self) -> list[Scalar]:
        return list(self._printed.scalars) if self._printed else []

    @cached_property
    def _last_step(self) -> int:
        logged = (series.steps.item(-1) for run in self._runs for series in run.series.values())
        return max((*logged, *(step for _, _, step in self._output)), default=0)


def _options(run: Path) -> StoreOptions:
    """With the nearest settings file, up to that of the Guild home."""
    options = StoreOptions()
    real = run.resolve()
    files = (folder / SETTINGS_FILE for folder in (real, real.parent, real.parent.parent))
    nearest = next((str(file) for file in files if file.is_file()), None)
    return replace(options, settings_file=options.settings_file or nearest)
