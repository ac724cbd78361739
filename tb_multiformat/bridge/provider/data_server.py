"""Everything under some logdirs, followed, for a process that is not TensorBoard."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.util import grpc_util

from tb_multiformat.bridge.events.multiplexer import FastMultiplexer, new_multiplexer
from tb_multiformat.bridge.provider.python_events import PythonEvents
from tb_multiformat.bridge.provider.rust_events import start_rust_events
from tb_multiformat.bridge.provider.store_provider import StoreProvider
from tb_multiformat.store.follower import Follower
from tb_multiformat.store.store import Store


@contextlib.contextmanager
def following(
    store: Store, location: str, interval: float, samples: Mapping[str, int], *, is_spec: bool
) -> Iterator[StoreProvider]:
    """Event files load as in TensorBoard: by its Rust server for a logdir, but not for a spec."""
    with contextlib.ExitStack() as stack:
        follower = Follower(store, interval)
        follower.start()
        stack.callback(follower.stop)
        native = None
        if not is_spec:
            native = start_rust_events(
                store.entries,
                location,
                reload_interval=interval,
                channel_creds_type=grpc_util.ChannelCredsType.LOCAL,
                samples_per_plugin=samples,
            )
        if native is None:
            multiplexer = new_multiplexer(samples)
            events = PythonEvents(store, FastMultiplexer(multiplexer))
            events.start(interval)
            stack.callback(events.stop)
            native = MultiplexerDataProvider(multiplexer, location)
        yield StoreProvider(store, native)
