"""The exit of a store: a snapshot's secrets are masked here, before anything can show them.

Paths stay as they are, since files are opened by them. Their secrets become known to the
snapshot's masker, which the Sources tab, the commands and the log apply to what they write.
"""

from __future__ import annotations

import logging
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tb_multiformat.layouts.plain import SETTINGS_SUFFIXES
from tb_multiformat.model.masking import (
    Known,
    MaskedNames,
    Masker,
    known_in_hparams,
    known_in_path,
    known_in_text,
)
from tb_multiformat.model.media import HPARAMS_TAG
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.run import Run, SourceInfo, as_path, join
from tb_multiformat.model.secrets import MASK, SecretNames, is_secret
from tb_multiformat.reading.media.origins import HparamsOrigin
from tb_multiformat.runs.records import is_printed
from tb_multiformat.scan.logdir import Logdir, full_name
from tb_multiformat.scan.view import LogdirView
from tb_multiformat.store.snapshot import Snapshot

T = TypeVar("T")

_SETTINGS_BYTES = 64 << 10
_EXITS: weakref.WeakSet[Exit] = weakref.WeakSet()


class _Memo:
    """Results from the last snapshot, which stand while what they were made from is equal."""

    def __init__(self) -> None:
        self._earlier: dict[object, tuple[object, Any]] = {}
        self._current: dict[object, tuple[object, Any]] = {}

    def begin(self) -> None:
        self._earlier, self._current = self._current, {}

    def get(self, key: object, basis: object, make: Callable[..., T], *arguments: Any) -> T:
        kept = self._current.get(key) or self._earlier.get(key)
        if kept is None or kept[0] != basis:
            kept = basis, make(*arguments)
        self._current[key] = kept
        result: T = kept[1]
        return result


class Exit:
    """Learns the secrets of all of a store's logdirs, and masks each snapshot with them."""

    def __init__(self) -> None:
        self.masker = Masker()
        self._maskers: list[Masker] = []
        self._state: object = None
        self._memo = _Memo()
        _EXITS.add(self)

    def masked(
        self, snapshot: Snapshot, logdirs: Sequence[Logdir], owners: Mapping[str, int]
    ) -> Snapshot:
        """`owners` gives the number of each run's logdir."""
        self._memo.begin()
        settings = [logdir.settings.secrets for logdir in logdirs]
        known = set[Known]()
        for number, logdir in enumerate(logdirs):
            known.update(*self._known_in_files(logdir, snapshot.logdirs[number], snapshot.notices))
        for name, run in snapshot.runs.items():
            names = settings[owners[name]]
            known |= self._memo.get(name, (run.hparams, names), _known_in_run, run, names)
        if self._state != (known, settings):
            self._state = known, settings
            by_names = {names: Masker(names, known) for names in {*settings}}
            self._maskers = [by_names[names] for names in settings]
            self.masker = self._maskers[0] if len(by_names) == 1 else Masker(known=known)
        for logdir, masker in zip(logdirs, self._maskers, strict=True):
            logdir.media.masker = masker
        basis = self.masker, [*snapshot.runs], snapshot.logdirs
        run_names = self._memo.get(MaskedNames, basis, self._run_names, snapshot)
        runs = [
            self._run(run, run_names.shown(name), self._maskers[owners[name]])
            for name, run in snapshot.runs.items()
        ]
        by_entry = {each.entry or "": each.media.masker for each in logdirs}
        return Snapshot(
            runs={run.name: run for run in runs},
            notices=self._notices(snapshot),
            event_names=replace(snapshot.event_names, masked=run_names, maskers=by_entry),
            logdirs=self._memo.get(LogdirView, basis, self._views, snapshot.logdirs, run_names),
            masker=self.masker,
        )

    def _known_in_files(
        self, logdir: Logdir, view: LogdirView, notices: Sequence[Notice]
    ) -> Iterator[set[Known]]:
        """Those of paths, event files, and the settings in console logs and broken files."""
        names, memo = logdir.settings.secrets, self._memo
        yield logdir.event_secrets.known
        yield memo.get(logdir, (view.inventory, names), _known_in_paths, logdir)
        for named in logdir.folders.values():
            for _, source in named.scanned.sources:
                for run in source.parsed.runs if is_printed(source) else ():
                    key = source, run.name
                    yield memo.get(key, (run.hparams, names), _known_in_run, run, names)
        for notice in notices:
            if view.inventory.within(notice.path) is not None:
                yield memo.get((logdir, notice), names, _known_in_notice, notice, logdir)

    def _run_names(self, snapshot: Snapshot) -> MaskedNames:
        folders = (
            as_path(full_name(view.entry, view.run_names[path]))
            for view in snapshot.logdirs
            for path in view.with_events
        )
        names = (*snapshot.runs, *folders)
        return MaskedNames(self.masker, [n for n in names if self.masker.path(n) != n])

    def _views(self, views: Sequence[LogdirView], names: MaskedNames) -> list[LogdirView]:
        def below(entry: str, name: str) -> str:
            if self.masker.path(full := join(entry, name)) == full or not name:
                return name
            return "/".join(names.shown(full).split("/")[-name.count("/") - 1 :])

        return [
            replace(
                view,
                entry=view.entry and names.shown(view.entry),
                run_names={path: below(view.entry or "", n) for path, n in view.run_names.items()},
                secrets=masker,
            )
            for view, masker in zip(views, self._maskers, strict=True)
        ]

    def _run(self, run: Run, name: str, masker: Masker) -> Run:
        hparams = run.hparams
        if changes := self._memo.get((Run, run.name), (hparams, masker), _changes, run, masker):
            hparams = {**hparams, **dict(changes.values())}
            for masked_name in changes.keys() - dict(changes.values()):
                del hparams[masked_name]
        shapes = [source.shapes for source in run.sources if source.shapes]
        basis = masker, [*run.series], [*run.media], shapes
        key = str, run.name if shapes else (*run.series, *run.media)  # A sweep shares its tags.
        is_clean = self._memo.get(key, basis, _has_clean_tags_and_lines, run, masker)
        if is_clean and not changes and name == run.name:
            return run
        run = replace(run, name=name, hparams=hparams)
        if not is_clean:
            sources = tuple(_source(each, masker) for each in run.sources)
            series, media = masker.tags(run.series), masker.tags(run.media)
            run = replace(run, series=series, media=media, sources=sources)
        table = run.media.get(HPARAMS_TAG)
        if table and isinstance(table.origin, HparamsOrigin):
            table = replace(table, origin=HparamsOrigin(run))
            run = replace(run, media={**run.media, HPARAMS_TAG: table})
        return run

    def _notices(self, snapshot: Snapshot) -> list[Notice]:
        quoting = {notice.path for notice in snapshot.notices if notice.example}
        with_secret_column = {
            source.path
            for run in (snapshot.runs.values() if quoting else ())
            for source in run.sources
            if source.path in quoting
            and any(is_secret(each.name, "x", self.masker.names) for each in source.columns)
        }
        notices = (
            # In a row of the wrong length, any cell could be that column's.
            replace(each, example=MASK)
            if each.example and each.path in with_secret_column
            else each
            for each in snapshot.notices
        )
        return [
            self._memo.get((Notice, each.key), (each, self.masker), _notice, each, self.masker)
            for each in notices
        ]


def for_terminal(message: str) -> str:
    """A message for the log or for stderr, without the secrets of any store of this process."""
    return Masker.of_all(each.masker for each in list(_EXITS)).text(message)


def _mask_record(record: logging.LogRecord) -> bool:
    trace = traceback.format_exception(record.exc_info[1]) if record.exc_info else []
    record.msg = for_terminal(f"{record.getMessage()}\n{''.join(trace)}".rstrip())
    record.args, record.exc_info = (), None
    return True


logging.getLogger("tb_multiformat").addFilter(_mask_record)


def _known_in_run(run: Run, names: SecretNames) -> set[Known]:
    return {*known_in_path(run.name, names), *known_in_hparams(run.hparams, names)}


def _known_in_paths(logdir: Logdir) -> set[Known]:
    names = logdir.settings.secrets
    paths = {logdir.root, *logdir.folders}
    paths.update(log.file for each in logdir.folders.values() for log, _ in each.scanned.sources)
    return {known for path in paths for known in known_in_path(path, names)}


def _known_in_notice(notice: Notice, logdir: Logdir) -> set[Known]:
    """A parser's error may quote a value without its name, so the broken file is searched."""
    names = logdir.settings.secrets
    known = {*known_in_path(notice.path, names)}
    if notice.kind == "unreadable" and notice.path.endswith(SETTINGS_SUFFIXES):
        try:
            with logdir.disk.open(notice.path) as file:
                text = file.read(_SETTINGS_BYTES).decode("utf-8", "replace")
        except OSError:
            return known
        known.update(known_in_text(text, names))
    return known


def _changes(run: Run, masker: Masker) -> dict[str, tuple[str, Any]]:
    """The masked name and value of each hparam that holds a secret."""
    masked = ((name, masker.hparam(name, value)) for name, value in run.hparams.items())
    return {name: shown for name, shown in masked if shown != (name, run.hparams[name])}


def _has_clean_tags_and_lines(run: Run, masker: Masker) -> bool:
    return all(masker.path(tag) == tag for tag in (*run.series, *run.media)) and all(
        _source(each, masker) == each for each in run.sources if each.shapes
    )


def _source(source: SourceInfo, masker: Masker) -> SourceInfo:
    shapes = (
        each._replace(sample=masker.line(each.sample), tags=_paths(each.tags, masker))
        for each in source.shapes
    )
    columns = (each._replace(name=masker.path(each.name)) for each in source.columns)
    return replace(source, shapes=tuple(shapes), columns=tuple(columns))


def _paths(paths: Iterable[str], masker: Masker) -> tuple[str, ...]:
    return tuple(map(masker.path, paths))


def _notice(notice: Notice, masker: Masker) -> Notice:
    def value(setting: bool | str | tuple[str, ...]) -> bool | str | tuple[str, ...]:
        if isinstance(setting, tuple):
            return _paths(setting, masker)
        return masker.path(setting) if isinstance(setting, str) else setting

    is_a_secrets = any(is_secret(name, "x", masker.names) for name in notice.fields.values())
    return replace(
        notice,
        cause=masker.text(notice.cause),
        remedy=masker.text(notice.remedy),
        example=MASK if notice.example and is_a_secrets else masker.line(notice.example),
        fields={name: masker.path(text) for name, text in notice.fields.items()},
        fixes=tuple(
            fix._replace(value=value(fix.value), purpose=masker.text(fix.purpose))
            for fix in notice.fixes
        ),
    )
