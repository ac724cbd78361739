"""The small files beside a log that are no logs themselves, and may be its settings or scores.

Which files those are is known only once the logs have been read, so no layout can claim them.
"""

from __future__ import annotations

import contextlib
import io
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from tb_multiformat.formats import documents
from tb_multiformat.formats.base import ReadContext
from tb_multiformat.formats.csv.format import Delimited
from tb_multiformat.infer.names import classify
from tb_multiformat.infer.profiles import looks_measured
from tb_multiformat.infer.spelled_settings import (
    has_word,
    is_familiar_setting,
    is_setting,
)
from tb_multiformat.layouts.folder import Dependencies
from tb_multiformat.layouts.plain import SETTINGS_SUFFIXES
from tb_multiformat.model.file_names import SETTINGS_FILE, split_name
from tb_multiformat.model.hparams import flatten_hparams, spelled_value
from tb_multiformat.model.notice import Fix, Notice, set_in_settings
from tb_multiformat.model.run import Hparam, Run, SourceInfo
from tb_multiformat.model.series import Series
from tb_multiformat.model.table import flatten_record

_OTHER_TOOLS = (SETTINGS_FILE, "pyproject.toml", "dvc.yaml", "package.json", "environment.yml")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_NAMED_NUMBER = re.compile(r"\s*([^:=]+?)\s*[:=]\s*([-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|nan|inf))\s*")
_DIGITS = re.compile(r"\d+")
_MOST_BYTES = 64 << 10
_MOST_NUMBERED, _MOST_FILES = 12, 64
_MOST_VALUES = 2000


@dataclass(frozen=True)
class _SideFile:
    """What one file holds. With neither scores nor settings, it is none of ours."""

    scores: Mapping[str, float] = field(default_factory=dict)
    settings: Mapping[str, Hparam] = field(default_factory=dict)
    modified: float = 0.0
    unread: Mapping[str, str] = field(default_factory=dict)
    """Scores whose text has digits, but is no number."""


@dataclass
class Findings:
    """What the side files of one folder add to its runs."""

    settings: list[Run] = field(default_factory=list)
    scores: list[Run] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    """The paths of the files that these came from."""


@lru_cache(maxsize=4096)
def may_be_side_file(name: str) -> bool:
    suffix = split_name(name)[1]
    if name.startswith(".") or name.lower().endswith(".gz") or name in _OTHER_TOOLS:
        return False
    return suffix in SETTINGS_SUFFIXES or (
        suffix in _TEXT_SUFFIXES and has_word(name, "results_file")
    )


class SideFiles:
    """Reads each file of one folder at most once. A change to it outdates the folder's scan."""

    def __init__(self, path: str, dependencies: Dependencies) -> None:
        self._path, self._dependencies = path.rstrip("/"), dependencies
        self._known: dict[str, _SideFile] = {}
        self.used: frozenset[str] = frozenset()
        """The paths of those that have described a run."""

    def find(
        self,
        names: Collection[str],
        owners: Mapping[str, list[str]],
        main: str,
        *,
        wants_settings: bool,
    ) -> Findings:
        """`owners` are the runs that files are named after. The others describe the run `main`."""
        found, loose = Findings(), []
        for name in sorted({*owners, *_worth_reading(names)}):
            runs = owners.get(name, [])
            file = self._read(name)
            if file.scores:
                self._add(found, name, runs[:1] or [main])
            elif file.settings and runs:
                self._add(found, name, runs)
            elif file.settings and wants_settings and _looks_like_settings(name, file):
                loose.append(name)
        loose = [name for name in loose if has_word(name, "settings_file")] or loose
        # An editor's or a service's settings yield to those of a training.
        telling = [name for name in loose if _count_familiar(self._read(name)) > 1]
        self._choose_settings(found, telling or loose)
        return found

    def settings(self, name: str) -> Mapping[str, Hparam]:
        file = self._read(name)
        return {} if file.scores else file.settings

    def _add(self, found: Findings, name: str, runs: list[str]) -> None:
        file, path = self._read(name), f"{self._path}/{name}"
        found.used.add(path)
        self.used |= {path}
        for tag, text in file.unread.items():
            cause, fields = f"skipped {tag!r}, which is not a number", {"column": tag}
            notice = Notice(cause, path=path, example=text, kind="bad-cell", fields=fields)
            found.notices.append(notice)
        found.settings += [Run(run, hparams=file.settings) for run in runs if file.settings]
        series = {
            tag: Series(np.zeros(1, np.int64), np.array([value]), file.modified, fills_only=True)
            for tag, value in file.scores.items()
        }
        source = SourceInfo(path, "final scores", "(the run's last)", file.modified)
        found.scores += [Run(run, series, sources=(source,)) for run in runs if series]

    def _choose_settings(self, found: Findings, names: list[str]) -> None:
        if len(names) == 1:
            self._add(found, names[0], [""])
            cause, remedy = "took it for the settings of the logs here", "hparams = false"
            fix = Fix("hparams", False, "Take no hparams from it")
            notice = Notice(
                cause,
                "if not, " + set_in_settings(remedy),
                "guessed",
                kind="settings",
                fixes=(fix,),
            )
        elif names:
            found.used.add(f"{self._path}/{names[0]}")
            cause = f"may be the settings of the logs here, but so may {names[1]!r}"
            remedy = set_in_settings("hparams = true")
            fix = Fix("hparams", True, "Take the hparams from it")
            notice = Notice(cause, remedy, "skipped", kind="several-settings", fixes=(fix,))
        else:
            return
        found.notices.append(notice.at(f"{self._path}/{names[0]}"))

    def _read(self, name: str) -> _SideFile:
        if name not in self._known:
            self._known[name] = _SideFile()
            path = f"{self._path}/{name}"
            stamp = self._dependencies.stamp(path)
            if stamp and stamp.size <= _MOST_BYTES:
                with contextlib.suppress(Exception):  # Nothing said that the file is ours.
                    with self._dependencies.disk.open(path) as file:
                        document = _parse(file.read(_MOST_BYTES), split_name(name)[1])
                    self._known[name] = _sorted_out(name, document, stamp.modified)
        return self._known[name]


def _worth_reading(names: Collection[str]) -> list[str]:
    """All but a data set's: long numbered series, and a mass of names that tell nothing."""
    series = Counter(_DIGITS.sub("#", name) for name in names)
    single = [name for name in names if series[_DIGITS.sub("#", name)] <= _MOST_NUMBERED]
    if len(single) <= _MOST_FILES:
        return single
    telling = (n for n in single if has_word(n, "settings_file") or has_word(n, "results_file"))
    return sorted(telling, key=lambda name: (len(name), name))[:_MOST_FILES]


def _parse(data: bytes, suffix: str) -> Any:
    if suffix in SETTINGS_SUFFIXES:
        return documents.parse(data, suffix)
    lines = [*filter(str.strip, data.decode("utf-8-sig").splitlines())]
    if all(named := [*map(_NAMED_NUMBER.fullmatch, lines)]):
        return {each[1]: float(each[2]) for each in named if each}
    [table] = Delimited().read(io.BytesIO(data + b"\n"), ReadContext())
    filled = table.without_empty_columns().columns if table.rows == 1 else {}
    return {
        name: column.numbers.item() if column.number_mask.all() else column.words[0]
        for name, column in filled.items()
        if not name.startswith("Unnamed: ")
    }


def _sorted_out(name: str, document: Any, modified: float) -> _SideFile:
    if not isinstance(document, dict) or len(flat := flatten_hparams(document)) > _MOST_VALUES:
        return _SideFile()
    leaves = {
        key: spelled_value(value) if isinstance(value, str) else value
        for key, value in flatten_record(document).items()
    }
    scores = {
        key: float(value)
        for key, value in leaves.items()
        if type(value) in (int, float) and not is_setting(key)
    }
    named = [value for key, value in scores.items() if classify(key.rpartition("/")[2]).is_score]
    is_mostly_scores = 2 * len(named) >= len(leaves) and looks_measured(np.array(named))
    is_measured = bool(named) and (has_word(name, "results_file") or is_mostly_scores)
    if has_word(name, "settings_file") or not is_measured:
        return _SideFile(settings=flat if split_name(name)[1] in SETTINGS_SUFFIXES else {})
    settings = {key.replace("/", "."): value for key, value in leaves.items() if is_setting(key)}
    texts = {key: value for key, value in leaves.items() if isinstance(value, str)}
    unread = {
        k: text for k, text in texts.items() if classify(k).is_score and re.search(r"\d", text)
    }
    return _SideFile(scores, flatten_hparams(settings), modified, unread)


def _count_familiar(file: _SideFile) -> int:
    return sum(is_familiar_setting(name.rpartition(".")[2]) for name in file.settings)


def _looks_like_settings(name: str, file: _SideFile) -> bool:
    numbers = sum(type(value) in (int, float) for value in file.settings.values())
    is_familiar = numbers > 0 and _count_familiar(file) >= min(len(file.settings) / 10, 5)
    return has_word(name, "settings_file") or (is_familiar and not has_word(name, "results_file"))
