"""A call on its way to a worker, with as much of the caller's surroundings as it needs there."""

from __future__ import annotations

import importlib
import os
import pickle
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from tb_multiformat.reading.workers.process import import_path


@dataclass(frozen=True)
class Call:
    """A worker outlives many calls, and the caller may change its environment between them."""

    pickled: bytes
    """The function and its arguments. They can be loaded only once the import path is set."""
    environment: dict[str, str]
    path: list[str]
    imported: _AlreadyImported

    @classmethod
    def of(cls, function: Callable[[], object]) -> Call:
        import cloudpickle  # It also takes a class that a script or a notebook defines.

        names = frozenset(name for name in list(sys.modules) if "." not in name)
        folders = [os.path.abspath(entry) for entry in sys.path if os.path.exists(entry or ".")]
        imported = _AlreadyImported(names, folders)
        return cls(cloudpickle.dumps(function), dict(os.environ), import_path(), imported)

    def __call__(self) -> Any:
        if os.environ != self.environment:
            os.environ.clear()
            os.environ.update(self.environment, OPENBLAS_NUM_THREADS="1")
            if sys.platform != "win32":
                time.tzset()
        sys.path[:] = self.path
        others = [each for each in sys.meta_path if not isinstance(each, _AlreadyImported)]
        sys.meta_path[:] = [*others, self.imported]
        return pickle.loads(self.pickled)()  # noqa: S301 - from our parent


@dataclass(frozen=True)
class _AlreadyImported:
    """Finds a module of the current folder, but only one that the caller has itself imported."""

    names: frozenset[str]
    folders: list[str]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self.folders) if name in self.names else None


def import_all(modules: Sequence[str]) -> None:
    for module in modules:
        importlib.import_module(module)
