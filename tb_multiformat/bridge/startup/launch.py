"""One start of a stock TensorBoard: from its flags to a store that its dashboards read."""

from __future__ import annotations

import gc
import os
import shlex
import sys
from pathlib import Path
from typing import Any

from tensorboard.compat import tf
from tensorboard.data import provider

from tb_multiformat.bridge import internals
from tb_multiformat.bridge.events.multiplexer import FastMultiplexer
from tb_multiformat.bridge.hparams_page.routes import wrap_routes
from tb_multiformat.bridge.provider.python_events import PythonEvents
from tb_multiformat.bridge.provider.rust_events import start_rust_events
from tb_multiformat.bridge.provider.store_provider import StoreProvider
from tb_multiformat.bridge.sources.tab import SourcesTab
from tb_multiformat.bridge.startup import takeover
from tb_multiformat.bridge.startup.core_routes import wrap_core_routes
from tb_multiformat.files.disks import is_url
from tb_multiformat.reading.cache import cache_folder
from tb_multiformat.reading.workers.pool import OBJECTS_BETWEEN_COLLECTIONS
from tb_multiformat.scan.options import (
    DEFAULT_CAPACITY,
    LIVE_PATIENCE,
    SETTINGS_VARIABLE,
    StoreOptions,
)
from tb_multiformat.store.follower import DEFAULT_INTERVAL, Follower
from tb_multiformat.store.store import Entry, Store

_YOUNG_COLLECTIONS_FOR_AN_OLD_ONE = 30
_THREAD_SWITCH_SECONDS = 0.001
"""At the default, each system call of a small read waits 5 ms behind a large parse."""


def entries_of(logdir: str | None, spec: str | None) -> list[Entry]:
    if logdir:
        return [(None, os.fspath(logdir))]
    parsed = internals.parse_logdir_spec(str.__str__(spec or ""))
    return [(name, path) for path, name in parsed.items()]


class _WithheldSpec(str):
    """Reads as the user's spec everywhere, but gives TensorBoard's Python loader no entries."""

    __slots__ = ()

    def split(self, *_: Any, **__: Any) -> list[str]:
        return []


class Launch:
    """Starts loading as soon as the flags are known, and attaches once TensorBoard is built."""

    def __init__(self, flags: Any, logdir: str | None) -> None:
        self.flags = flags
        self._location = str(logdir or flags.logdir_spec)
        self._interval = float(getattr(flags, "reload_interval", DEFAULT_INTERVAL))
        self._withheld: dict[str, Any] = {}
        samples = getattr(flags, "samples_per_plugin", None) or {}
        is_command = _is_the_tensorboard_command()
        options = StoreOptions(
            capacity=samples.get("scalars", DEFAULT_CAPACITY) or None,
            cache=cache_folder(getattr(flags, "multiformat_cache", None)),
            settings_file=getattr(flags, "multiformat_config", None)
            or os.environ.get(SETTINGS_VARIABLE),
            patience=LIVE_PATIENCE,
            has_helpers=is_command,
        )
        if is_command:
            gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, _YOUNG_COLLECTIONS_FOR_AN_OLD_ONE)
            sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
        self._store = Store(entries_of(logdir, getattr(flags, "logdir_spec", None)), options)
        self._follower = Follower(self._store, self._interval)
        self._follower.start()

    def withhold_event_files(self) -> None:
        """TensorBoard would load a spec slowly, and give up on all of it over one odd entry."""
        flags = self.flags
        if isinstance(flags.logdir_spec, _WithheldSpec) or (flags.logdir and flags.logdir_spec):
            return
        if flags.logdir_spec or _stops_python_loader(os.fspath(flags.logdir)):
            idle = {
                "logdir": "",
                "logdir_spec": _WithheldSpec(self._location),
                "load_fast": "false",
            }
            self._withheld = {name: getattr(flags, name) for name in idle}
            vars(flags).update(idle)

    def attach(self, context: Any) -> SourcesTab | None:
        vars(self.flags).update(self._withheld)
        if not takeover.can_take_over(shared := context.data_provider):
            self.abandon()
            return None
        if self._blocks:
            self._store.load()
        rust = None
        try:
            started = self._start_rust_events() if self._withheld else None
            ours = takeover.take_over(
                shared, lambda native: StoreProvider(self._store, started or native)
            )
            rust = started
        finally:  # Whatever fails, the event files that were withheld are loaded.
            if self._withheld and rust is None:
                self._start_python_events(internals.multiplexer_of(shared))
        wrap_routes(context)
        wrap_core_routes(context, self._location, self._store)
        return SourcesTab(self._store, ours.events)

    def abandon(self) -> None:
        vars(self.flags).update(self._withheld)
        self._follower.stop()

    @property
    def _blocks(self) -> bool:
        return getattr(self.flags, "reload_task", "") == "blocking"

    def _start_rust_events(self) -> provider.DataProvider | None:
        """Only on request, because the Rust server drops points that a spec otherwise shows."""
        flags = self.flags
        wants_python = flags.load_fast != "true" or flags.detect_file_replacement or self._blocks
        if wants_python or not flags.logdir_spec:
            return None
        return start_rust_events(
            self._store.entries,
            self._location,
            reload_interval=self._interval,
            channel_creds_type=flags.grpc_creds_type,
            samples_per_plugin=flags.samples_per_plugin,
            extra_flags=shlex.split(flags.extra_data_server_flags),
        )

    def _start_python_events(self, multiplexer: Any) -> None:
        events = PythonEvents(self._store, FastMultiplexer(multiplexer))
        if self._blocks:
            events.reload()
        else:
            events.start(self._interval)


def _is_the_tensorboard_command() -> bool:
    """As against a program that embeds TensorBoard, whose process is not ours to tune."""
    program = Path(sys.argv[0] if sys.argv else "")
    return program.stem == "tensorboard" or program.parts[-2:] == ("tensorboard", "main.py")


def _stops_python_loader(logdir: str) -> bool:
    if not is_url(logdir):
        return os.path.isfile(os.path.expanduser(logdir)) and "tfevents" not in logdir
    if logdir.startswith("gs://"):  # The Rust server reads these.
        return False
    try:
        getattr(tf.io.gfile, "get_filesystem", bool)(logdir)  # Real TensorFlow has no such call.
    except (ImportError, ValueError):
        return True
    return False
