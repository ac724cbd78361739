"""Shows a log's new rows, or a job's next picture, without going over a whole large logdir.

Making a snapshot weighs every run against the others, which takes longer the more there are. A
job that goes on as before changes only its own curves, so those are replaced in the last snapshot.
The store still makes a whole one at its next poll, for what little else may follow from new values.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from tb_multiformat.model.media import Media
from tb_multiformat.model.run import Run, join
from tb_multiformat.model.series import Series
from tb_multiformat.reading.media.origins import FolderOrigin
from tb_multiformat.reading.parsed import ParsedFile
from tb_multiformat.reading.source import Source
from tb_multiformat.runs.media.owners import last_step
from tb_multiformat.scan.logdir import Logdir
from tb_multiformat.scan.media.numbering import reach_of, tags_of
from tb_multiformat.scan.scanned_folder import ScannedFolder
from tb_multiformat.store.snapshot import Snapshot

LARGE_FROM_LOGS = 200
"""With fewer, a whole snapshot takes only milliseconds."""
_PICTURES_A_LOG = 10
"""About so many add as much to a snapshot's cost as one log."""
_RECENT_PICTURES = 50


class Growth:
    """A whole snapshot, and what has been added to it since."""

    def __init__(self, snapshot: Snapshot, logdirs: Sequence[Logdir]) -> None:
        self.snapshot, self._whole, self._logdirs = snapshot, snapshot, logdirs
        self.unscanned: set[str] = set()
        """The real paths of the pictures that were added, which the next scan must take in."""
        self._shown = {source: source.parsed for each in logdirs for source in each.sources()}

    @property
    def has_added(self) -> bool:
        return self.snapshot is not self._whole

    def take_changes(self, changed: Collection[str]) -> list[Source] | None:
        """Adds the pictures among these real paths, and gives the logs. None calls for a scan."""
        if not self._is_large:
            return None
        logs: list[Source] = []
        for path in changed:
            found = [source for each in self._logdirs for source in each.logs_at(path)]
            if not (found or self._add_picture(path)):
                return None
            logs += found
        return logs

    def take_answers(self, sources: Iterable[Source]) -> bool:
        """Adds the rows that were just read. False calls for a whole snapshot."""
        return self._is_large and all(map(self._add_rows, sources))

    def _add_rows(self, source: Source) -> bool:
        longer = _longer_curves(self._shown.get(source, ParsedFile()), source.parsed)
        runs = [self.snapshot.runs[name] for name in self._runs_by_log.get(source.path, ())]
        if longer is None or not all(map(self._has_curves_as_read, runs)):
            return False
        self._shown[source] = source.parsed
        self._publish(
            replace(
                run,
                series={tag: longer.get(series, series) for tag, series in run.series.items()},
                sources=tuple(
                    replace(each, modified=source.modified) if each.path == source.path else each
                    for each in run.sources
                ),
            )
            for run in runs
        )
        return True

    def _has_curves_as_read(self, run: Run) -> bool:
        """Whether each is one file's own, and none was merged from several or joined."""
        files = (self._shown[s] for each in run.sources for s in self._sources.get(each.path, ()))
        read = {series for file in files for own in file.runs for series in own.series.values()}
        return all(series in read or series.is_lone_score for series in run.series.values())

    def _add_picture(self, path: str) -> bool:
        real_folder, name = posixpath.split(path)
        folders = [own for each in self._logdirs if (own := each.folder_at(real_folder))]
        if len(folders) != 1 or os.path.islink(path) or not os.path.isfile(path):
            return False
        found = []
        for owner, tag in self._tags_by_folder.get(folders[0].read_path, ()):
            run = self.snapshot.runs[owner]
            if media := _with_file(run, tag, folders[0], name):
                found.append(replace(run, media={**run.media, tag: media}))
        if len(found) != 1:  # Launches share a tag, and divide its steps.
            return False
        self.unscanned.add(path)
        self._publish(found)
        return True

    def _publish(self, runs: Iterable[Run]) -> None:
        self.snapshot = replace(
            self.snapshot, runs={**self.snapshot.runs, **{run.name: run for run in runs}}
        )

    @cached_property
    def _is_large(self) -> bool:
        runs = self._whole.runs.values()
        pictures = sum(len(media.steps) for run in runs for media in run.media.values())
        return len(self._shown) + pictures // _PICTURES_A_LOG >= LARGE_FROM_LOGS

    @cached_property
    def _sources(self) -> dict[str, list[Source]]:
        found: dict[str, list[Source]] = {}
        for source in self._shown:
            found.setdefault(source.path, []).append(source)
        return found

    @cached_property
    def _runs_by_log(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, run in self._whole.runs.items():
            for path in {source.path for source in run.sources}:
                found.setdefault(path, []).append(name)
        return found

    @cached_property
    def _tags_by_folder(self) -> dict[str, list[tuple[str, str]]]:
        """The runs and tags of the media that were found by name, by the folder of their last."""
        found: dict[str, list[tuple[str, str]]] = {}
        for name, run in self._whole.runs.items():
            for tag, media in run.media.items():
                if type(media.origin) is FolderOrigin and media.wall_times is None:
                    folder = posixpath.dirname(f"{media.origin.folder}/{media.items[-1][0]!s}")
                    found.setdefault(folder, []).append((name, tag))
        return found


def _longer_curves(before: ParsedFile, after: ParsedFile) -> dict[Series, Series] | None:
    """What each series of a file has grown into. None if more than that has changed."""
    if not before.runs or _outline(before) != _outline(after):
        return None
    longer = {
        series: now.series[tag]
        for run, now in zip(before.runs, after.runs, strict=True)
        for tag, series in run.series.items()
    }
    has_grown = all(
        not old.is_lone_score and (old.steps[0], old.unit) == (new.steps[0], new.unit)
        for old, new in longer.items()
    )
    return longer if has_grown else None


def _outline(parsed: ParsedFile) -> object:
    """All of a file but its points."""
    runs = [
        (r.name, r.id, r.status, r.start_time, r.end_time, r.hparams, [*r.series], r.media)
        for r in parsed.runs
    ]
    return parsed.reader, parsed.step, parsed.columns, [n.key for n in parsed.notices], runs


def _with_file(run: Run, tag: str, folder: ScannedFolder, name: str) -> Media | None:
    """The tag's media, if this file is their next step or one of their last."""
    media, choice, within = run.media[tag], folder.rules.settings.media, join(folder.within, name)
    if choice.excludes(within) or not choice.admits(media.kind, within):
        return None
    recent = [str(items[0]) for items in media.items[-_RECENT_PICTURES:]]
    path = join(posixpath.dirname(recent[-1]), name)
    if path in recent:
        return media
    by_step = tags_of([*recent, path], reach_of(last_step(run))).get(tag, {})
    steps = sorted(step for step in by_step if step is not None)
    if not steps or by_step[steps[-1]] != path or steps[:-1] != media.steps[-_RECENT_PICTURES:]:
        return None
    return replace(media, steps=[*media.steps, steps[-1]], items=[*media.items, (path,)])
