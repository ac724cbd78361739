"""One logdir: a tree of scanned folders, of which only those that changed are looked at again."""

from __future__ import annotations

import contextlib
import posixpath
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tb_multiformat.files.disk import Stamp
from tb_multiformat.files.disks import every_folder, open_disk, reach_root
from tb_multiformat.files.local import LocalDisk
from tb_multiformat.files.remote.drivers import MissingDriverError
from tb_multiformat.model import limits
from tb_multiformat.model.file_names import SETTINGS_FILE
from tb_multiformat.model.notice import Notice, notice_of
from tb_multiformat.model.run import ancestors, as_path, join, printable
from tb_multiformat.reading.cache import Cache
from tb_multiformat.reading.guarded_disk import GuardedDisk
from tb_multiformat.reading.media.origins import MediaContext
from tb_multiformat.reading.registry import Registry
from tb_multiformat.reading.source import ReaderContext, Source
from tb_multiformat.scan.event_names import EventNames
from tb_multiformat.scan.event_secrets import EventSecrets
from tb_multiformat.scan.inventory import Inventory
from tb_multiformat.scan.large_folders import file_set_notices
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.scan.scanned_folder import Rules, ScannedFolder
from tb_multiformat.scan.settings import Settings, parse_settings
from tb_multiformat.scan.view import LogdirView


@dataclass
class NamedFolder:
    """A scanned folder, and the name that its run has."""

    scanned: ScannedFolder
    name: str
    parent: str
    real_path: str

    @cached_property
    def looked_at(self) -> set[str]:
        """The real paths of the folders in which a change could alter its runs."""
        scanned, found = self.scanned, {self.real_path}
        files = [*scanned.dependencies.stamps, *(source.path for _, source in scanned.sources)]
        top = scanned.path.rstrip("/")
        for path in {*scanned.dependencies.listings, *(f.rpartition("/")[0] for f in files)}:
            if path.startswith(f"{top}/"):
                inner = path[len(top) + 1 :]
                found.update(join(self.real_path, each) for each in (inner, *ancestors(inner)))
            elif path != top:
                found.add(path)
        return found


def full_name(entry: str | None, path: str) -> str:
    """As TensorBoard names runs: the root is `.`, or `entry/.` under `--logdir_spec`."""
    return printable(posixpath.join(entry or "", path.rstrip("/") or "."))


class Logdir:
    """The scanned folders below one location, with their settings and their runs' names."""

    def __init__(
        self,
        entry: str | None,
        location: str,
        options: StoreOptions,
        registry: Registry,
        cache: Cache | None,
        on_new_source: Callable[[Source], None] | None = None,
    ) -> None:
        self.entry = entry
        self.disk, self.root = open_disk(location)
        if self.disk.is_local:
            self.disk = GuardedDisk(registry.suffixes)
        self.folders: dict[str, NamedFolder] = {}
        self.settings = Settings()
        self.media = MediaContext(self.disk)
        self.event_secrets = EventSecrets(self.disk)
        self.settings_path = ""
        """Where the settings file is, or would be."""
        self.trouble: Notice | None = None
        """Why the logdir itself cannot be read just now."""
        self.lacks_driver = False
        self._options, self._on_new_source = options, on_new_source
        self._context = ReaderContext(self.disk, registry, options.capacity, cache)
        self._rules = Rules(self._context, self.settings, None, options.rewinds, options.recursive)
        self._settings_stamp: Stamp | None = None
        self._by_real_path: dict[str, NamedFolder] = {}
        self._inventory = Inventory(self.root)
        self._aliases: list[str] = []
        self._sampled: list[ScannedFolder] = []
        self._walk_notices: list[Notice] = []
        self._away_since: float | None = None

    def scan(self, changed: Collection[str] | None) -> tuple[bool, list[Source]]:
        """Whether anything changed, and the sources to check. `changed` are real paths."""
        misjudged = self.misjudged()
        if changed is not None and not (self.disk.is_local or misjudged):
            return False, []
        trouble = self.trouble
        try:
            top, only_file, settings = self._reach()
        except OSError as error:
            return self._stay_away(error) or self.trouble != trouble, []
        self.trouble = self._away_since = None
        capacity, uneven = self._options.capacities_for(settings.group_over)
        if (capacity, uneven) != (self._context.capacity, self._context.uneven_capacity):
            self._context = replace(self._context, capacity=capacity, uneven_capacity=uneven)
            self.folders = {}  # Every log is read again.
        rules = Rules(
            self._context, settings, only_file, self._options.rewinds, self._options.recursive
        )
        suspects = list(self.folders.values())
        if changed is not None and not trouble:
            suspects = [p for p in suspects if p.scanned.dependencies.is_passing]
            suspects += [p for p in self._near(changed) if not p.scanned.dependencies.is_passing]
        stale = {named.scanned for named in suspects if named.scanned.dependencies.is_outdated()}
        stale |= misjudged
        if rules.settings is not self._rules.settings or only_file != self._rules.only_file:
            self._rules, stale = rules, {named.scanned for named in self.folders.values()}
        walks = bool(stale) or not self.folders or (changed is None and bool(self._walk_notices))
        to_check = {named.scanned for named in suspects}
        if walks:
            before = {named.scanned for named in self.folders.values()}
            self._walk(top, stale)
            self._take_inventory(top, is_whole=self._options.recursive and not only_file)
            to_check = {
                p.scanned
                for p in self.folders.values()
                if p.scanned in to_check or p.scanned not in before
            }
        self.media.forget_mended()
        has_logs = any(named.scanned.sources for named in self.folders.values())
        has_secrets = self.event_secrets.learn(to_check, settings.secrets, has_logs=has_logs)
        has_news = walks or has_secrets or trouble is not None or self.media.has_news
        return has_news, [s for scanned in to_check for _, s in scanned.sources]

    def _take_inventory(self, top: str, *, is_whole: bool) -> None:
        folders = {within: named.scanned for within, named in self.folders.items()}
        self._inventory = Inventory(
            top, self.disk, self.settings, self.settings_path, folders, is_whole
        )

    def misjudged(self) -> set[ScannedFolder]:
        """The folders whose samples have shown that the rest of their files need reading."""
        return {
            scanned for scanned in self._sampled if scanned.to_read_whole or scanned.misjudged()
        }

    def _reach(self) -> tuple[str, str | None, Settings]:
        """A remote listing leaves out what the settings exclude, so they are looked for first."""
        excludes = self.settings.exclude if self.folders else every_folder
        top, only_file = reach_root(self.disk, self.root, excludes)
        settings = self._read_settings(top)
        if settings.exclude is not excludes:
            self.disk.refresh(settings.exclude)
        return top, only_file, settings

    def _stay_away(self, error: OSError) -> bool:
        """What was read stays on show for a while: a mount or a network usually comes back."""
        self.trouble = notice_of(error, self.root)
        self.lacks_driver = isinstance(error, MissingDriverError)
        self._away_since = self._away_since or time.monotonic()
        is_gone = isinstance(error, FileNotFoundError)
        if (
            self.folders
            and is_gone
            and time.monotonic() - self._away_since >= self._options.patience
        ):
            self.folders, self._by_real_path, self._sampled = {}, {}, []
            self._inventory = Inventory(self.root)
            return True
        return False

    def _read_settings(self, top: str) -> Settings:
        chosen = self._options.settings_file
        disk, path = (LocalDisk(), chosen) if chosen else (self.disk, f"{top}/{SETTINGS_FILE}")
        self.settings_path, stamp = path, disk.stamp(path)
        if stamp == self._settings_stamp and (stamp or not chosen or self.settings.notices):
            return self.settings
        try:
            limits.SETTINGS_BYTES.enforce(stamp.size if stamp else 0)
            with disk.open(path) as file:
                self.settings = parse_settings(file.read(), path)
        except Exception as error:  # noqa: BLE001 - the logs are still served
            self.settings = Settings(notices=(notice_of(error, path),) if stamp or chosen else ())
            if stamp and isinstance(error, OSError):
                stamp = stamp._replace(size=-1)
        # A stamp that matches no file has the next pass read it again.
        self._settings_stamp = (
            stamp._replace(size=-1) if stamp and disk.may_change_unseen(stamp) else stamp
        )
        return self.settings

    def folder_at(self, real_path: str) -> ScannedFolder | None:
        named = self._by_real_path.get(real_path)
        return named.scanned if named else None

    def logs_at(self, real_path: str) -> list[Source]:
        """The logs at this path, if it still is a file and no layout's claim rests on its bytes."""
        folder, name = posixpath.split(real_path)
        if not (scanned := self.folder_at(folder)) or scanned.survey.links:
            return []
        found = [source for log, source in scanned.sources if log.file == name]
        stamped = [named.scanned.dependencies.stamps for named in self._near([real_path])]
        is_plain = all(
            self.disk.stamp(source.path) and not any(source.path in each for each in stamped)
            for source in found
        )
        return found if is_plain else []

    def _near(self, changed: Collection[str]) -> list[NamedFolder]:
        """The folders that could have looked at these paths."""
        found: dict[int, NamedFolder] = {}
        for path in changed:
            if path in self._by_real_path:  # A whole folder came, went or moved.
                inside = (p for r, p in self._by_real_path.items() if r.startswith(f"{path}/"))
                found.update({id(named): named for named in inside})
            nearest = 0
            while nearest < 2 and path.strip("/"):
                if named := self._by_real_path.get(path):
                    found[id(named)], nearest = named, nearest + 1
                    if not named.scanned.taken and named.scanned.sources:
                        break
                path = posixpath.dirname(path)
        return list(found.values())

    def _walk(self, top: str, stale: set[ScannedFolder]) -> None:
        """Linked folders come last, so that a folder reached by two ways keeps its own name."""
        earlier, self.folders, self._by_real_path = self.folders, {}, {}
        self._aliases, self._walk_notices = [], []
        real_top = self.disk.resolve(top)
        names: set[str] = set()
        pending = deque([(top, "", real_top, frozenset[str](), "")])
        while pending:
            path, within, real_path, taken, parent = pending.popleft()
            if real_path in self._by_real_path or real_top.startswith(real_path.rstrip("/") + "/"):
                self._aliases.append(within)
                continue
            known = earlier.get(within)
            scanned = self._scan_folder(
                path, within, taken, known.scanned if known else None, stale
            )
            if scanned is None:
                continue
            name = _run_name(scanned, parent, names)
            named = NamedFolder(scanned, name, parent, real_path)
            named = known if known and known == named else named
            self.folders[within] = self._by_real_path[real_path] = named
            if scanned.read_path != path:
                real_path = scanned.read_path
                self._by_real_path.setdefault(real_path, named)
            enters = self._options.recursive and not self._rules.only_file
            for child in reversed(scanned.subfolders) if enters else ():
                inner = f"{scanned.read_path.rstrip('/')}/{child.name}"
                real = self.disk.resolve(inner) if child.is_link else f"{real_path}/{child.name}"
                add = pending.append if child.is_link else pending.appendleft
                add((inner, join(within, child.name), real, child.taken, name))
        scans = (named.scanned for named in self.folders.values())
        self._sampled = [each for each in scans if each.file_sets or each.excerpts]

    def _scan_folder(
        self,
        path: str,
        within: str,
        taken: frozenset[str],
        known: ScannedFolder | None,
        stale: set[ScannedFolder],
    ) -> ScannedFolder | None:
        if known and known not in stale and (known.path, known.taken) == (path, taken):
            return known
        try:
            scanned = ScannedFolder(path, within, taken, self._rules, known)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self._walk_notices.append(notice_of(error, path))
            return known
        if known:
            scanned.inherit_sources(known)
        elif self._on_new_source:
            for _, source in scanned.sources:
                self._on_new_source(source)
        return scanned

    def sources(self) -> Iterator[Source]:
        return (source for named in self.folders.values() for _, source in named.scanned.sources)

    def view(self) -> LogdirView:
        folders = self.folders.values()
        return LogdirView(
            self.trouble,
            self.lacks_driver,
            run_names={named.scanned.read_path: named.name for named in folders},
            log_folders=frozenset(
                named.scanned.read_path for named in folders if named.scanned.sources
            ),
            event_folders={} if self.disk.is_local else dict(self._event_folders()),
            entry=self.entry,
            group_over=self.settings.group_over,
            best=self.settings.best,
            with_events=frozenset(f.scanned.read_path for f in folders if f.scanned.has_own_events),
            inventory=self._inventory,
        )

    def _event_folders(self) -> Iterator[tuple[str, str]]:
        for within, named in self.folders.items():
            with contextlib.suppress(OSError):  # A layout may adopt a folder that is not there.
                for path in (join(within, inner) for inner in named.scanned.event_folders()):
                    yield full_name(self.entry, path), f"{self.root}/{path}".rstrip("/")

    def notices(self) -> Iterator[Notice]:
        yield from filter(None, [self.trouble])
        yield from self.settings.notices
        yield from self._inventory.notices
        yield from self._walk_notices
        judged = (f for f in self._sampled if all(s.has_answer for _, s in f.sources))
        yield from file_set_notices(self.root, ((f.within, c) for f in judged for c in f.file_sets))
        for named in self.folders.values():
            yield from named.scanned.notices

    def name_events(self, names: EventNames, *, hide_aliases: bool) -> None:
        def native(*parts: str) -> str:
            return as_path(full_name(self.entry, join(*parts)))

        names.below.setdefault(native(), native())
        for within, named in self.folders.items():
            if named.scanned.hides_own_events:
                names.exact[native(within)] = None
            for claim in named.scanned.claims:
                if claim.name is not None and named.name != within:
                    names.below[native(within)] = native(named.name)
                for path in claim.hides:
                    names.below[native(within, path)] = None
                for path in claim.adopts:
                    names.exact[native(within, path)] = full_name(self.entry, named.name)
        if hide_aliases:
            names.below.update({native(within): None for within in self._aliases})


def _run_name(scanned: ScannedFolder, parent: str, given: set[str]) -> str:
    """The folder's path, unless a layout names it. No two folders get the same name."""
    name = join(parent, posixpath.basename(scanned.within))
    claim = next((claim for claim in scanned.claims if claim.name), None)
    if claim and claim.name:
        name = claim.name if claim.at_top else join(parent, claim.name)
    run_id = next((run.id for run in claim.runs), "") if claim else ""
    name = distinct_name(name, run_id, given)
    given.add(name)
    return name


def distinct_name(name: str, run_id: str, taken: Collection[str]) -> str:
    if name not in taken:
        return name
    if run_id and (with_id := f"{name} ({run_id[:8]})") not in taken:
        return with_id
    return next(f"{name} ({n})" for n in range(2, len(taken) + 3) if f"{name} ({n})" not in taken)
