"""One folder of a logdir: what the layouts made of it, and the files that they call logs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tb_multiformat.files.disk import Kind
from tb_multiformat.files.spliced import END_BYTES, Excerpt, Rotated
from tb_multiformat.formats.console.patterns import Patterned
from tb_multiformat.infer.names import listed
from tb_multiformat.layouts.base import Claim, Log, MediaFolder
from tb_multiformat.layouts.folder import Dependencies, Folder, withdraw
from tb_multiformat.layouts.loose_text import rotated_pieces
from tb_multiformat.layouts.plain import (
    SETTINGS_SUFFIXES,
    Plain,
    declared_settings,
    is_settings_file,
)
from tb_multiformat.model.file_names import split_name
from tb_multiformat.model.notice import Notice
from tb_multiformat.model.options import ReadOptions, Rewinds
from tb_multiformat.model.run import Hparam, join
from tb_multiformat.reading.checks import checked_claim
from tb_multiformat.reading.registry import plugin_notice
from tb_multiformat.reading.source import ReaderContext, Source
from tb_multiformat.scan.census import take_census
from tb_multiformat.scan.large_folders import FileSet, Likeness, thin_out
from tb_multiformat.scan.media.survey import MEDIA_SUFFIXES, NOTHING, Survey, survey, surveys_below
from tb_multiformat.scan.settings import Settings
from tb_multiformat.scan.shapes import Shapes
from tb_multiformat.scan.side_files import SideFiles, may_be_side_file

_OUTPUT_SUFFIXES = (".log", ".out", ".err")
_LONGEST_READ_WHOLE = 16 * END_BYTES
_UNREADABLE = {
    Kind.BROKEN_LINK: "is a link that leads nowhere, or in a circle",
    Kind.SPECIAL: "is not a regular file",
}


@dataclass(frozen=True)
class Rules:
    """How the folders of one logdir are read."""

    context: ReaderContext
    settings: Settings
    only_file: str | None = None
    """The logdir is this one file of its folder."""
    rewinds: Rewinds | None = None
    recursive: bool = True
    """If not, the folders below are searched only for media."""
    shapes: Shapes = field(default_factory=Shapes, compare=False)

    def is_candidate(self, path: str) -> bool | None:
        if self.settings.declares_log(path):
            return True
        name, registry = path.rpartition("/")[2], self.context.registry
        suffix = split_name(name)[1]
        known = registry.text_suffixes if name.lower().endswith(".gz") else registry.suffixes
        return None if suffix in known else path == self.only_file


class Subfolder(NamedTuple):
    """A folder that the scan should enter next."""

    name: str
    is_link: bool
    taken: frozenset[str]
    """Paths below it that a layout further up has taken."""


class ScannedFolder:
    """The layouts' claims on a folder. It is replaced when anything they looked at changes."""

    def __init__(
        self,
        path: str,
        within: str,
        taken: frozenset[str],
        rules: Rules,
        earlier: ScannedFolder | None = None,
    ) -> None:
        """Lists the folder, which may raise OSError, and asks each layout about it."""
        self.path, self.within, self.taken, self.rules = path, within, taken, rules
        self.dependencies = Dependencies(rules.context.disk)
        self.claims: list[Claim] = []
        self.sources: list[tuple[Log, Source]] = []
        self.subfolders: list[Subfolder] = []
        self.file_sets: list[FileSet] = []
        self._read_whole: set[Likeness] = (
            earlier._read_whole | earlier.misjudged() if earlier else set()
        )
        self.survey = NOTHING
        self.artifacts: list[tuple[MediaFolder, dict[str, Survey]]] = []
        """The folders of media that its layouts took, each with the folders below it."""
        self.notices = self.dependencies.notices
        self.excerpts: set[str] = set()
        """The long console logs beside event files, of which only the two ends are read."""
        self.to_read_whole: set[str] = set()
        self._whole_logs: set[str] = earlier._logs_read_whole() if earlier else set()
        self.rotated: dict[str, list[str]] = {}
        """The earlier pieces of each rotated log, which are read as its beginning."""
        entries = self.dependencies.list(path)
        self.side_file_names: set[str] = set()
        self.has_code = any(name.endswith((".py", ".ipynb")) for name in entries)
        self.event_files = {name for name in entries if "tfevents" in name}
        folder = self._ask_layouts(
            Folder(path, within, self.dependencies, entries, rules.is_candidate)
        )
        self.read_path = folder.path
        logs = [log.file for claim in self.claims for log in claim.logs]
        self.census = take_census(within, entries, logs, rules.settings)
        self.side_files = SideFiles(folder.path, self.dependencies)
        for name, kind in entries.items():
            if kind in _UNREADABLE and name not in taken and self._would_be_read(name):
                notice = Notice(_UNREADABLE[kind], path=f"{path}/{name}", kind="not-a-file")
                self.notices.append(notice)

    def _would_be_read(self, name: str) -> bool:
        path = join(self.within, name)
        if any(
            name in claim.hides or claim.takes_all or "" in claim.hides for claim in self.claims
        ):
            return False
        tried = self.rules.is_candidate(path) is not False or split_name(name)[0] in listed(
            "log_stem"
        )
        return tried and self.rules.settings.admits_log(path)

    def _ask_layouts(self, folder: Folder, *, may_redirect: bool = True) -> Folder:
        settings, taken = self.rules.settings, set(self.taken)
        if settings.exclude:
            taken.update(n for n in folder.files if settings.excludes(join(self.within, n)))
            taken.update(n for n in folder.folders if settings.excludes(join(self.within, n) + "/"))
        entries = {*folder.files, *folder.folders}
        withdraw(folder, taken)
        own = set(folder.files)
        if settings.hparam_files:
            self._take_declared_hparams(folder)
        layouts = self.rules.context.registry.layouts
        for layout in self.rules.shapes.worth_asking(layouts, folder, self.claims):
            if isinstance(layout, Plain) and not self.rules.only_file:
                if not settings.files:  # Trying thousands of pictures' names would cost a lot.
                    withdraw(
                        folder, [name for name in folder.files if name.endswith(MEDIA_SUFFIXES)]
                    )
                self.rotated = rotated_pieces(folder.files)
                withdraw(folder, [name for each in self.rotated.values() for name in each])
                self.side_file_names = self._find_side_files(folder)
                self.file_sets = thin_out(folder, self.dependencies, settings, self._read_whole)
            try:
                claim = checked_claim(layout, folder)
                if claim is None:
                    continue
                names = {
                    *claim.takes,
                    *claim.hides,
                    *claim.adopts,
                    *(log.file for log in claim.logs),
                }
            except Exception as error:  # noqa: BLE001 - the other layouts go on
                self.notices.append(plugin_notice(layout.name, error))
                folder.was_located = True  # Each folder that it fails on is counted.
                continue
            if claim.stands_for and may_redirect:
                return self._ask_layouts(claim.stands_for, may_redirect=False)
            self.claims.append(claim)
            self.sources += self._sources(claim.logs, folder, taken)
            self.artifacts += [
                (each, surveys_below(folder.child(each.path), settings.media))
                for each in claim.media
            ]
            if claim.takes_all or "" in claim.hides:
                return folder
            own.difference_update(claim.takes, claim.hides)
            self.side_file_names -= set(claim.takes)
            taken |= names
            withdraw(folder, names)
        self._look_for_media(folder, own, taken, entries)
        links, nested = folder.links, [path.partition("/") for path in taken if "/" in path]
        below: dict[str, set[str]] = {}
        for first, _, rest in nested:
            below.setdefault(first, set()).add(rest)
        self.subfolders = [
            Subfolder(name, name in links, frozenset(below.get(name, ())))
            for name in sorted(folder.folders)
        ]
        return folder

    def _take_declared_hparams(self, folder: Folder) -> None:
        declares = self.rules.settings.declares_hparams
        declared = {name: declares(join(self.within, name)) for name in sorted(folder.files)}
        named = [name for name, holds_hparams in declared.items() if holds_hparams]
        denied = [name for name, it in declared.items() if it is False and is_settings_file(name)]
        withdraw(folder, named + denied)
        if named:
            self.claims.append(Claim(runs=declared_settings(folder, named), takes=named))

    def _find_side_files(self, folder: Folder) -> set[str]:
        settings, names = self.rules.settings, {*filter(may_be_side_file, folder.files)}
        if not settings.files:
            return names
        paths = {name: join(self.within, name) for name in names}
        return {
            name
            for name, path in paths.items()
            if settings.declares_hparams(path) is None
            and settings.options_for(path, ReadOptions()).log is not False
        }

    def _look_for_media(
        self, folder: Folder, files: set[str], taken: set[str], entries: set[str]
    ) -> None:
        rules, choice = self.rules, self.rules.settings.media
        if rules.only_file:
            return
        if rules.recursive:
            self.survey = survey(folder, files, choice, entries)
        elif self.sources or any(claim.runs for claim in self.claims):
            below = surveys_below(folder, choice, taken - files, may_hold_jobs=True)
            self.artifacts.append((MediaFolder(""), below))

    def _sources(
        self, logs: Iterable[Log], folder: Folder, taken: set[str]
    ) -> list[tuple[Log, Source]]:
        rules, found = self.rules, []
        for log in logs:
            within, path = join(self.within, log.file), f"{folder.path.rstrip('/')}/{log.file}"
            if log.file in taken or rules.only_file not in (None, log.file):
                continue
            options = rules.settings.options_for(within, log.options)
            if options.log is False or not rules.settings.admits_log(within):
                notice = Notice("left out by the settings", level="skipped", kind="left-out")
                self.notices.append(notice.at(path))
                continue
            if rules.rewinds:
                options = replace(options, rewinds=rules.rewinds)
            form = Patterned() if options.pattern else log.format
            context = self._context_for(log, folder.path.rstrip("/"), options)
            found.append((log, Source(path, form, options, context)))
        return found

    def _context_for(self, log: Log, folder: str, options: ReadOptions) -> ReaderContext:
        context = self.rules.context
        if pieces := self.rotated.get(log.file):
            earlier = tuple(f"{folder}/{name}" for name in pieces)
            return replace(context, disk=Rotated(context.disk, earlier))
        is_guessed = not (log.format or options.log or options.pattern or options.encoding)
        if self.event_files and is_guessed and log.file.endswith((*_OUTPUT_SUFFIXES, ".txt")):
            stamp = context.disk.stamp(f"{folder}/{log.file}")
            if stamp and stamp.size > _LONGEST_READ_WHOLE and log.file not in self._whole_logs:
                self.excerpts.add(log.file)
                return replace(context, disk=Excerpt(context.disk))
        return context

    def read_whole(self, files: Iterable[str]) -> None:
        """Asks that the next scan read all of these logs, if it has only their excerpts."""
        self.to_read_whole |= self.excerpts.intersection(files)

    def _logs_read_whole(self) -> set[str]:
        return ({log.file for log, _ in self.sources} - self.excerpts) | self.to_read_whole

    def inherit_sources(self, earlier: ScannedFolder) -> None:
        """A file that is read the same way as before keeps what was read from it."""
        known = {
            _identity(s): s for log, s in earlier.sources if log.file not in earlier.to_read_whole
        }
        for place, (log, source) in enumerate(self.sources):
            before = known.get(_identity(source))
            if before is None or (log.file in earlier.excerpts) != (log.file in self.excerpts):
                continue
            if self.rotated.get(log.file) == earlier.rotated.get(log.file):
                self.sources[place] = log, before
            else:  # Its run stays on show while the pieces are read.
                source.parsed = (
                    replace(before.parsed, tail=None) if before.has_answer else source.parsed
                )

    def misjudged(self) -> set[Likeness]:
        """The sets that are no data set: a sample has runs, or was taken for no log at all."""
        if not self.file_sets:
            return set()
        barren = {log.file for claim in self.claims for log in claim.logs}
        barren -= {log.file for log, source in self.sources if source.parsed.runs}
        return {each.likeness for each in self.file_sets if not each.samples <= barren}

    def event_folders(self) -> list[str]:
        """Its own folder, `""`, and the folders that it adopts, where they hold event files."""
        adopted = [path for claim in self.claims for path in claim.adopts]
        disk = self.rules.context.disk
        found = [p for p in adopted if any("tfevents" in f for f in disk.list(f"{self.path}/{p}"))]
        return ["", *found] if self.event_files else found

    @property
    def has_event_files(self) -> bool:
        return bool(self.event_files)

    @property
    def has_own_events(self) -> bool:
        return self.has_event_files and not self.hides_own_events

    @property
    def hides_own_events(self) -> bool:
        """Whether every event file here is someone else's, such as a copied dependency."""
        hidden = self.taken.union(*(claim.hides for claim in self.claims))
        return bool(self.event_files) and self.event_files <= hidden

    def is_tried_by_content(self, log: Log, source: Source) -> bool:
        """Neither its name, a layout nor the settings say that it is a log."""
        is_vouched_for = log.format is not None or source.options.trusted
        return not is_vouched_for and self.rules.is_candidate(join(self.within, log.file)) is False

    @property
    def has_started(self) -> bool:
        """Whether a job seems to have begun a log here, and logged no row."""
        sources = self.sources
        if self.has_code or any(s.parsed.runs or not s.has_answer for _, s in sources):
            return False
        return any(is_job_output(log, source) for log, source in sources)

    def settings_named(self, stem: str) -> Mapping[str, Hparam]:
        """For a folder of configs, whose files describe logs elsewhere."""
        names = (
            stem + suffix for suffix in SETTINGS_SUFFIXES if stem + suffix in self.side_file_names
        )
        return next(map(self.side_files.settings, names), {})


def is_job_output(log: Log, source: Source) -> bool:
    """By its name alone, since it holds no rows."""
    return source.options.conventional or split_name(log.file)[1] in _OUTPUT_SUFFIXES


def _identity(source: Source) -> tuple[object, ...]:
    """The same for two sources that read the same files in the same way."""
    form = source.format
    return source.path, type(form), form.companions if form else (), source.options
