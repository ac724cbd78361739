"""Gives each run of a logdir the media that are its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tb_multiformat.layouts.base import MediaFolder
from tb_multiformat.model import limits
from tb_multiformat.model.media import Media
from tb_multiformat.model.notice import Fix, Notice
from tb_multiformat.model.run import Run
from tb_multiformat.reading.media.origins import FolderOrigin
from tb_multiformat.runs.media.gallery import Gallery, gallery_of
from tb_multiformat.runs.media.logged import Logged
from tb_multiformat.runs.media.owners import (
    Owners,
    last_step,
    owners_of,
    shares,
    surveys_by_owner,
    use_of,
)
from tb_multiformat.runs.media.texts import texts_of
from tb_multiformat.scan.logdir import Logdir
from tb_multiformat.scan.media.foreign import Use
from tb_multiformat.scan.media.numbering import reach_of
from tb_multiformat.scan.media.survey import Survey

_WHOLE_FOLDER = MediaFolder("")


class MediaLibrary:
    """Works from the folders as they were scanned, and opens no file."""

    def __init__(self, logdir: Logdir) -> None:
        self._logdir, self._context = logdir, logdir.media
        self._logged = Logged(self._context)
        self._galleries: dict[str, tuple[object, Gallery]] = {}
        """By path, each with what it was made from."""

    def attach(
        self, runs: dict[str, Run], parts: Mapping[str, Sequence[Run]]
    ) -> tuple[dict[str, Run], list[Notice]]:
        """`parts` are the launches that each joined run was made of, in order."""
        logdir, notices = self._logdir, list[Notice]()
        launches = [part for name, run in runs.items() for part in parts.get(name, [run])]
        files = self._files(launches, notices)
        folders = {named.scanned.read_path: named.scanned for named in logdir.folders.values()}
        self._logged.begin(logdir.settings.media)
        shown = {}
        for name, run in runs.items():
            media: dict[str, Media] = {}
            for part in parts.get(name, [run]):
                own = files.get(part, {}) | self._logged.media_of(part, folders.get(part.folder))
                media |= own | {t: media[t].followed_by(own[t]) for t in media.keys() & own}
            if "text" not in logdir.settings.media.off:
                last = parts.get(name, [run])[-1]
                media = texts_of(run, folders.get(last.folder), self._context) | media
            if media or run.media:
                run = replace(run, media=_capped(media, run, notices))
            shown[name] = run
        return shown, notices + self._context.notices()

    def _files(self, runs: list[Run], notices: list[Notice]) -> dict[Run, dict[str, Media]]:
        found: dict[Run, dict[str, Media]] = {}
        earlier, self._galleries = self._galleries, {}
        for folder, claimed, surveys, owners, use in self._owned(runs):
            path = f"{folder}/{claimed.path}" if claimed.path else folder
            known = earlier.get(path)
            reach = reach_of(max(map(last_step, owners.values())))
            if known is None or known[0] != (surveys, use, reach):
                origin = FolderOrigin(self._context, path)
                made = gallery_of(surveys, origin, use, reach, claimed.rename)
                known = (surveys, use, reach), made
            _, gallery = self._galleries[path] = known
            told = [*gallery.notices]
            for run, media in shares(gallery, owners, told):
                found.setdefault(run, {}).update(media)
            notices += [notice.at(path) for notice in told]
        return found

    def _owned(
        self, runs: list[Run]
    ) -> Iterator[tuple[str, MediaFolder, Mapping[str, Survey], Owners, Use | None]]:
        logdir = self._logdir
        by_folder: dict[str, list[Run]] = {}
        for run in runs:
            by_folder.setdefault(run.folder, []).append(run)
        for within, surveys in surveys_by_owner(logdir, by_folder).items():
            path = (named := logdir.folders[within]).scanned.read_path
            if owners := owners_of(logdir, named, by_folder[path]):
                yield path, _WHOLE_FOLDER, surveys, owners, use_of(named, surveys[""], owners)
        by_id = {run.id: run for run in runs if run.id}
        for named in logdir.folders.values():
            path = named.scanned.read_path
            for claimed, artifacts in named.scanned.artifacts:
                owners = owners_of(logdir, named, by_folder.get(path, ()))
                if not owners and claimed.run_id in by_id:
                    owners = {"": by_id[claimed.run_id]}
                if owners:
                    use = None if claimed.path else use_of(named, artifacts[""], owners)
                    yield path, claimed, artifacts, owners, use


def _capped(media: dict[str, Media], run: Run, notices: list[Notice]) -> dict[str, Media]:
    most = limits.MEDIA_TAGS.most
    if len(media) <= most:
        return media
    counts: Counter[str] = Counter()
    kept = {}
    for tag, each in media.items():
        counts[each.kind] += 1
        if counts[each.kind] <= most:
            kept[tag] = each
    notices += [
        Notice(
            f"has {count:,} tags of {kind}, and only the first {most:,} are shown",
            "choose among them under [media] in tb-multiformat.toml",
            path=run.folder,
            kind="too-many-media",
            fields={"run": run.name, "media": kind},
            fixes=(Fix(f"media.{kind}", False, f"Show no {kind} of this logdir"),),
        )
        for kind, count in counts.items()
        if count > most
    ]
    return kept
