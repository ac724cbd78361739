"""Fills the cache with what a cluster parses, for a logdir that one machine reads too slowly."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor, as_completed

from tb_multiformat.reading import registry
from tb_multiformat.reading.cache import Cache
from tb_multiformat.reading.parsed import Outcome, ReadRequest
from tb_multiformat.reading.source import Source, State
from tb_multiformat.reading.workers import cluster
from tb_multiformat.scan.logdir import Logdir
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Progress

_BATCH_FILES = 16
_BATCH_BYTES = 16 << 20

_Batch = list[tuple[Source, ReadRequest]]


def fill_from_cluster(
    location: str, options: StoreOptions, cache: Cache, executor: Executor, report: Progress
) -> tuple[int, int]:
    """Gives how many files the cluster read, and how many it was sent."""
    logdir = Logdir(None, location, options, registry.installed(), cache)
    logdir.scan(None)
    read = done = sent = 0
    # Reading a few files of a large folder can show that the others are logs too.
    while unread := [source for source in logdir.sources() if source.state is State.UNREAD]:
        batches = {
            cluster.submit(executor, [request for _, request in batch]): batch
            for batch in _batches(unread)
        }
        sent += sum(map(len, batches.values()))
        for future in as_completed(batches):
            for (source, request), answer in zip(batches[future], future.result(), strict=True):
                source.finish(request, answer)
                read += answer.outcome is not Outcome.INTERRUPTED
                done += 1
            cache.flush(prunes=False)  # So that a job that is cut short has not been in vain.
            report(done, sent)
        logdir.scan(())
    return read, sent


def _batches(sources: list[Source]) -> Iterator[_Batch]:
    batch: _Batch = []
    for source in sources:
        if request := source.begin(source.current_stamps()):
            batch.append((source, request))
        if len(batch) >= _BATCH_FILES or sum(r.stamp.size for _, r in batch) >= _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
