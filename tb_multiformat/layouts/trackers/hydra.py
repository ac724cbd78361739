"""Hydra jobs."""

from __future__ import annotations

import contextlib
import json
import re
import textwrap
from typing import Any

from tb_multiformat.formats import documents
from tb_multiformat.layouts.base import Claim, Layout
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import UnreadableError, notice_of
from tb_multiformat.model.run import Run, join

_LIKELY_SUBDIR = re.compile(r"(?i)hydra|conf|cfg")
_MOST_SUBFOLDERS = 20
_CONFIG = "config.yaml"
_SAVED = frozenset({_CONFIG, "hydra.yaml", "overrides.yaml"})
_IN_PLACE = ("", ".", "./")
"""The values of `output_subdir` that mean the job's folder itself."""
_MISSING = "???"
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*([^${}:]+?)\s*\}")
_RESOLVER = re.compile(r"\$\{[^${}]*:")
_CHOICES_BLOCK = re.compile(r"\n  runtime:\n(?: {4}.*\n)*? {4}choices:\n((?: {6}.*\n)+)")
_CHOICE = re.compile(r"\+*([\w/]+)=([\w./-]+)")

Place = tuple[Any, ...]


class Hydra(Layout):
    """A job's folder, whose saved config gives hparams to the logs in it."""

    name = "hydra"
    rank = -20

    def claim(self, folder: Folder) -> Claim | None:
        if (subdir := _output_subdir(folder)) is None:
            return None
        config = folder.mapping(path := join(subdir, _CONFIG))
        try:
            config = Interpolator(config).resolve(config, ())
        except UnreadableError as error:
            folder.notice(path, notice_of(error))
        settings = flatten_hparams(config)
        choices = {
            name if settings.get(name, choice) == choice else f"choices.{name}": choice
            for name, choice in flatten_hparams(_group_choices(folder, subdir, config)).items()
        }
        run = Run(hparams=choices | settings, status="unknown", id=folder.name)
        return Claim(runs=[run], takes={subdir} if subdir else _SAVED)


def _output_subdir(folder: Folder) -> str | None:
    """Where in this folder Hydra saved a job's config, if it did."""
    if ".hydra" in folder.folders and folder.size(f".hydra/{_CONFIG}") is not None:
        return ".hydra"
    if folder.files >= _SAVED and _setting(folder, "", "output_subdir") in _IN_PLACE:
        return ""
    if len(folder.folders) > _MOST_SUBFOLDERS:
        return None
    # A look into each subfolder of a logdir would slow every scan. By default a job has a log.
    has_log = bool(folder.folders) and any(name.endswith(".log") for name in folder.files)
    likely = (name for name in sorted(folder.folders) if has_log or _LIKELY_SUBDIR.search(name))
    return next((name for name in likely if _is_output_subdir(folder, name)), None)


def _is_output_subdir(folder: Folder, name: str) -> bool:
    """A project's own `conf` folder has no record of overrides."""
    is_saved = folder.size(f"{name}/overrides.yaml") and folder.size(f"{name}/{_CONFIG}")
    return bool(is_saved) and _setting(folder, name, "output_subdir") not in (None, *_IN_PLACE)


def _setting(folder: Folder, subdir: str, *keys: str) -> Any:
    """One of Hydra's own settings, or None."""
    value: Any = folder.mapping(join(subdir, "hydra.yaml"))
    for key in ("hydra", *keys):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _recorded_choices(folder: Folder, subdir: str) -> Any:
    """Parsing all of `hydra.yaml` would double the time that a sweep takes to load."""
    if block := _CHOICES_BLOCK.search(folder.text(join(subdir, "hydra.yaml"))):
        with contextlib.suppress(UnreadableError):
            return documents.parse(textwrap.dedent(block[1]).encode(), ".yaml")
    return _setting(folder, subdir, "runtime", "choices")


def _group_choices(folder: Folder, subdir: str, config: dict[Any, Any]) -> dict[str, Any]:
    """`model=resnet` picks a file, whose name the config does not keep."""
    if isinstance(choices := _recorded_choices(folder, subdir), dict):
        return {group: c for group, c in choices.items() if not str(group).startswith("hydra/")}
    # Hydra 1.0 records only what was chosen on the command line.
    overrides = folder.document(join(subdir, "overrides.yaml"))
    matches = map(_CHOICE.fullmatch, map(str, overrides if isinstance(overrides, list) else []))
    return {m[1]: m[2] for m in matches if m and isinstance(config.get(m[1].split("/")[0]), dict)}


class _UnresolvedError(Exception):
    """A reference leads nowhere, or back to itself."""


class Interpolator:
    """Follows `${a.b}` references. Text that calls a resolver, `${name:…}`, keeps that call."""

    def __init__(self, config: dict[Any, Any]) -> None:
        self._config = config
        self._work = 0
        self._open: list[Place] = []

    def resolve(self, value: Any, place: Place) -> Any:
        self._spend(1)
        if place in self._open:
            raise _UnresolvedError
        self._open.append(place)
        limits.NESTING.enforce(len(self._open))
        try:
            if isinstance(value, dict):
                return {key: self.resolve(item, (*place, key)) for key, item in value.items()}
            if isinstance(value, list):
                return [self.resolve(item, (*place, at)) for at, item in enumerate(value)]
            if isinstance(value, str) and value == _MISSING:
                return None
            return self._text(value, place) if isinstance(value, str) and "${" in value else value
        finally:
            self._open.pop()

    def _text(self, written: str, place: Place) -> Any:
        text = written
        try:
            for _ in range(written.count("${")):  # Each round resolves the innermost references.
                if whole := _REFERENCE.fullmatch(text):
                    return self.resolve(*self._find(whole[1], place))
                text = _REFERENCE.sub(lambda found: self._embedded(found[1], place), text)
        except _UnresolvedError:
            return written
        return text if _RESOLVER.search(text) else text.replace("\\${", "${")

    def _embedded(self, reference: str, place: Place) -> str:
        value = self.resolve(*self._find(reference, place))
        text = json.dumps(value, default=str) if isinstance(value, dict) else str(value)
        self._spend(len(text) // 10)
        return text

    def _find(self, reference: str, place: Place) -> tuple[Any, Place]:
        dots = len(reference) - len(reference.lstrip("."))
        keys = [*(place[:-dots] if dots else ()), *re.findall(r"[^.\[\]]+", reference)]
        value: Any = self._config
        trail: list[Any] = []
        for key in keys:
            if isinstance(value, str):  # The way leads through another reference.
                value = self.resolve(value, tuple(trail))
            name = int(key) if isinstance(value, list) and str(key).isdecimal() else key
            if not isinstance(value, dict | list):
                raise _UnresolvedError
            try:
                value = value[name]
            except (LookupError, TypeError):
                raise _UnresolvedError from None
            trail.append(name)
        return value, tuple(trail)

    def _spend(self, work: int) -> None:
        self._work += work
        limits.EXPANDED_VALUES.enforce(self._work)
