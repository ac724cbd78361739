"""Where exported event files go, and what each holds."""

from __future__ import annotations

import errno
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tb_multiformat.bridge.export.event_writer import FILE_PATTERN, write_events
from tb_multiformat.bridge.provider import sessions
from tb_multiformat.bridge.provider.hparams_table import build_table
from tb_multiformat.bridge.provider.whole_runs import WholeRuns
from tb_multiformat.model.file_names import EXPORT_FOLDER
from tb_multiformat.model.media import Media
from tb_multiformat.model.run import as_path
from tb_multiformat.model.series import Series
from tb_multiformat.scan.logdir import full_name

_UNSAFE = re.compile(r"[\x00-\x1f\\]|^\.{0,2}$")
_UNSAFE_ON_WINDOWS = re.compile(
    r'[<>:"|?*]|[ .]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(?:\.|$))',
    re.IGNORECASE,
)
_LONGEST_NAME_BYTES = 200


class Export(NamedTuple):
    """One run's event file, to be written in the folder `within` below `top`."""

    top: Path
    within: Path
    series: Mapping[str, Series]
    hparams: sessions.HparamTags
    start: float
    media: Mapping[str, Media]

    def write(self) -> None:
        for folder in (self.within, *self.within.parents[:-1]) if self.within.parts else ():
            if (self.top / folder).is_symlink():  # It could lead anywhere.
                raise OSError(errno.ELOOP, "a link is in the way", str(self.top / folder))
        write_events(self.top / self.within, self.series, self.hparams, self.start, self.media)


def exports_to(whole: WholeRuns, out: Path) -> list[Export]:
    snapshot, native = whole.snapshot, whole.event_hparams
    tags = {name: run.series for name, run in whole.runs.items()}
    table = build_table(
        snapshot.runs, native, tags, secrets=snapshot.secrets_for
    ).for_stock_provider(native)
    folders = _Folders()
    return [
        Export(
            out,
            folders.of(as_path(name)),
            run.series,
            table.get(name, {}),
            run.first_time() or 0.0,
            whole.media_of(name),
        )
        for name, run in whole.runs.items()
    ]


def exports_in_place(whole: WholeRuns) -> list[Export]:
    """Only what the run's own event files lack."""
    snapshot = whole.snapshot
    named = snapshot.logdirs[0].run_names.items()
    own_names = {folder: as_path(full_name(None, name)) for folder, name in named}
    table = build_table(snapshot.runs, {}, {}).hparam_tags
    exports, folders = [], _Folders()
    last_steps: dict[str, int] = {}
    for run in whole.runs.values():
        steps = (series.steps.item(-1) for series in run.series.values())
        last_steps[run.folder] = max([last_steps.get(run.folder, 0), *steps])
    for name, run in snapshot.runs.items():
        series = {
            # Guild's `step` column is the last step of whichever tag sorts first.
            tag: replace(s, steps=np.array([last_steps[run.folder]])) if s.is_lone_score else s
            for tag, s in run.series.items()
            if whole.runs[name].series[tag] is s
        }
        media = whole.media_of(name)
        if series or any(each.kind != "text" for each in media.values()):
            below = f"{as_path(name)}/".removeprefix(f"{own_names[run.folder]}/").strip("/")
            hparams = {t: c for t, c in table.get(name, {}).items() if t != sessions.EXPERIMENT_TAG}
            within = EXPORT_FOLDER / folders.of(below, run.folder)
            exports.append(
                Export(Path(run.folder), within, series, hparams, run.first_time() or 0.0, media)
            )
    current = {export.top / export.within for export in exports}
    return exports + [old for old in _emptied(own_names) if old.top / old.within not in current]


def _emptied(folders: Mapping[str, str]) -> Iterator[Export]:
    """Guild goes on showing the values of a removed folder, but not those of an emptied one."""
    for top in map(Path, folders):
        for folder in {file.parent for file in (top / EXPORT_FOLDER).rglob(FILE_PATTERN)}:
            yield Export(top, folder.relative_to(top), {}, {}, 0.0, {})


class _Folders:
    """Run names hold users' text, which must neither lead out of the folder nor be refused."""

    def __init__(self) -> None:
        self._spellings: dict[tuple[str, str], Path] = {}

    def of(self, name: str, top: str = "") -> Path:
        path = Path()
        for part in name.split("/") if name else ():
            inner = path / _safe_name(part)
            # Where case is ignored, `Adam` would overwrite `adam`.
            first = self._spellings.setdefault((top, str(inner).casefold()), inner)
            is_taken = sys.platform in ("win32", "darwin") and str(first) != str(inner)
            path = path / f"{inner.name}-{_digest(part)}" if is_taken else inner
        return path


def _safe_name(name: str) -> str:
    safe = _UNSAFE.sub("_", name).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    safe = safe.replace("tfevents", "tf-events")  # TensorBoard would open the folder as a file.
    if sys.platform == "win32":
        safe = _UNSAFE_ON_WINDOWS.sub("_", safe)
    return name if safe == name else f"{safe}-{_digest(name)}"


def _digest(name: str) -> str:
    return hashlib.blake2b(name.encode(), digest_size=4).hexdigest()
