"""Hydra jobs."""

from __future__ import annotations

import json
import re
from typing import Any

from tb_multiformat.layouts.base import Claim, Layout
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model import limits
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import UnreadableError, notice_of
from tb_multiformat.model.run import Run

_CONFIG = ".hydra/config.yaml"
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*([^${}:]+?)\s*\}")
_RESOLVER = re.compile(r"\$\{[^${}]*:")
_CHOICE = re.compile(r"\+*([\w/]+)=([\w./-]+)")

Place = tuple[Any, ...]


class Hydra(Layout):
    """A folder with `.hydra/config.yaml`, which gives hparams to the logs in it."""

    name = "hydra"
    rank = -20

    def claim(self, folder: Folder) -> Claim | None:
        if ".hydra" not in folder.folders or folder.size(_CONFIG) is None:
            return None
        config = folder.mapping(_CONFIG)
        try:
            config = Interpolator(config).resolve(config, ())
        except UnreadableError as error:
            folder.notice(_CONFIG, notice_of(error))
        hparams = flatten_hparams(_group_choices(folder, config)) | flatten_hparams(config)
        return Claim(
            runs=[Run(hparams=hparams, status="unknown", id=folder.name)], takes={".hydra"}
        )


def _group_choices(folder: Folder, config: dict[Any, Any]) -> dict[str, str]:
    """`model=resnet` picks a file, whose name the config does not keep."""
    overrides = folder.document(".hydra/overrides.yaml")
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
