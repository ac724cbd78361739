"""Makes readable the media that a log or a layout gave with its run."""

from __future__ import annotations

from dataclasses import replace

from tb_multiformat.model.media import Media
from tb_multiformat.model.run import Run, join
from tb_multiformat.reading.media.arrays import LogOrigin
from tb_multiformat.reading.media.origins import FolderOrigin, MediaContext
from tb_multiformat.reading.source import Source
from tb_multiformat.scan.media.choice import MediaChoice
from tb_multiformat.scan.scanned_folder import ScannedFolder

_Bound = dict[Media, Media | None]
"""Each of a folder's logs' media, with its origin. None where the settings leave it out."""


class Logged:
    """A log's media keep their origin, and so what it has counted, until the log is read again."""

    def __init__(self, context: MediaContext) -> None:
        self._context = context
        self._earlier: _Bound = {}
        self._bound: _Bound = {}
        self._choice = MediaChoice()

    def begin(self, choice: MediaChoice) -> None:
        """Forgets the media that the last snapshot did not ask for."""
        self._earlier = self._bound if choice is self._choice else {}
        self._bound, self._choice = {}, choice

    def media_of(self, run: Run, folder: ScannedFolder | None) -> dict[str, Media]:
        found = {}
        for tag, media in run.media.items():
            if media not in self._earlier and folder:
                self._bind(folder)
            if media not in self._earlier:  # A layout's.
                origin = FolderOrigin(self._context, run.folder)
                is_off = media.kind in self._choice.off
                self._earlier[media] = None if is_off else replace(media, origin=origin)
            bound = self._bound[media] = self._earlier[media]
            if bound:
                found[tag] = bound
        return found

    def _bind(self, folder: ScannedFolder) -> None:
        for log, source in folder.sources:
            logged = [media for run in source.parsed.runs for media in run.media.values()]
            if logged and not self._earlier.keys() >= set(logged):
                origin = self._origin(folder, source)
                for media in logged:
                    is_shown = self._admits(media, folder.within, log.file)
                    self._earlier[media] = replace(media, origin=origin) if is_shown else None

    def _admits(self, media: Media, folder: str, log: str) -> bool:
        """Globs go by the file that holds the last step. Those for text only ever add files."""
        if media.kind == "text":
            return "text" not in self._choice.off
        last = media.items[-1][0]
        return self._choice.admits(media.kind, join(folder, last if isinstance(last, str) else log))

    def _origin(self, folder: ScannedFolder, source: Source) -> LogOrigin:
        form = next((each for each in source.formats if each.name == source.parsed.reader), None)
        cache = folder.rules.context.cache
        return LogOrigin(self._context, folder.read_path, source.path, form, cache)
