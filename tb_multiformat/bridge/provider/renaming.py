"""Another provider's runs under our names, filters included."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import partialmethod
from typing import Any, Protocol

from tensorboard import context
from tensorboard.data import provider

from tb_multiformat.bridge.provider.masked_events import (
    masked_listing,
    masked_texts,
    real_blob_key,
    tags_to_read,
    with_blob_aliases,
)
from tb_multiformat.model.masking import Masker
from tb_multiformat.model.tags import renamed_tags

EVERY_POINT = 2**31 - 1
"""Users who ask for 0 samples mean all, and TensorBoard's providers would give them none."""

ByRunAndTag = dict[str, dict[str, Any]]


class Names(Protocol):
    """A mapping between another provider's run names and the ones that we show."""

    def rename(self, native: str) -> str | None:
        """None hides the run."""

    def origins(self, name: str) -> list[str]:
        """Every native name that `rename` turns into `name`."""

    def precedence(self, native: str) -> int:
        """Where runs that get one name have the same tag, the highest wins."""

    def outranked(self, native: str) -> Collection[str]:
        """The run's scalars that are left out, because a log gives them better."""

    def tags(self, native: str) -> Mapping[str, str]:
        """The new names of the run's scalars."""

    def related_tags(self, tags: Collection[str]) -> Collection[str]:
        """The native tags that decide what is shown under these names."""

    def masker(self, native: str) -> Masker:
        """For the secrets in the run's tags, hparams and text."""


class RenamingProvider(provider.DataProvider):
    """Another provider, with its runs renamed, merged, hidden or masked as `Names` says."""

    def __init__(self, native: provider.DataProvider, names: Callable[[], Names]) -> None:
        self._native, self._names = native, names

    def _forward(self, method: str, ctx: Any = None, **query: Any) -> Any:
        return getattr(self._native, method)(ctx or context.RequestContext(), **query)

    def _by_run(
        self, method: str, ctx: Any = None, *, run_tag_filter: Any = None, **query: Any
    ) -> ByRunAndTag:
        names = self._names()
        if run_tag_filter is not None and run_tag_filter.runs is not None:
            runs = [origin for name in run_tag_filter.runs for origin in names.origins(name)]
            if not runs:
                return {}
            run_tag_filter = provider.RunTagFilter(runs, run_tag_filter.tags)
        is_scalar, asked = method.endswith("_scalars"), run_tag_filter and run_tag_filter.tags
        if asked:
            related = names.related_tags(asked) if is_scalar else asked
            run_tag_filter = provider.RunTagFilter(run_tag_filter.runs, tags_to_read(related))
        found = self._forward(method, ctx, run_tag_filter=run_tag_filter, **query) or {}
        found = self._masked(method, found, names, ctx, query)
        renamed: ByRunAndTag = {}
        winners: dict[str, str] = {}
        for native, tags in found.items():
            if (name := names.rename(native)) is None:
                continue
            if is_scalar and (new_tags := names.tags(native)):
                tags = renamed_tags(tags, new_tags)
            if is_scalar and (outranked := names.outranked(native)):
                tags = {tag: each for tag, each in tags.items() if tag not in outranked}
            tags = names.masker(native).tags(tags)
            if asked and not tags.keys() <= asked:
                tags = {tag: each for tag, each in tags.items() if tag in asked}
                if not tags:
                    continue
            rival = winners.setdefault(name, native)
            if names.precedence(native) >= names.precedence(rival):
                renamed[name], winners[name] = {**renamed.get(name, {}), **tags}, native
            else:
                renamed[name] = {**tags, **renamed[name]}
        return renamed

    def _masked(
        self, method: str, found: ByRunAndTag, names: Names, ctx: Any, query: dict[str, Any]
    ) -> ByRunAndTag:
        if method == "read_blob_sequences":
            return {r: with_blob_aliases(r, tags, names.masker(r)) for r, tags in found.items()}
        plugin = query.get("plugin_name")
        if method.startswith("list_"):
            return {r: masked_listing(tags, plugin, names.masker(r)) for r, tags in found.items()}
        if (method, plugin) != ("read_tensors", "text") or not found:
            return found
        hparams = self._forward(
            "list_tensors",
            ctx,
            experiment_id=query["experiment_id"],
            plugin_name="hparams",
            run_tag_filter=provider.RunTagFilter(runs=[*found]),
        )
        return {
            run: masked_texts(tags, (hparams or {}).get(run, {}), names.masker(run))
            for run, tags in found.items()
        }

    def _sampled(
        self, method: str, ctx: Any = None, *, downsample: int | None = None, **query: Any
    ) -> ByRunAndTag:
        return self._by_run(method, ctx, downsample=downsample or EVERY_POINT, **query)

    def read_last_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        if hasattr(self._native, "read_last_scalars"):
            return self._by_run("read_last_scalars", ctx, **query)
        # TensorBoard 2.15. A sample of one point is the last.
        found = self._by_run("read_scalars", ctx, downsample=1, **query)
        return {
            run: {tag: points[-1] for tag, points in tags.items() if points}
            for run, tags in found.items()
        }

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[provider.Run]:
        names = self._names()
        runs: dict[str, provider.Run] = {}
        for run in self._forward("list_runs", ctx, experiment_id=experiment_id):
            if (name := names.rename(run.run_name)) is not None:
                add_run(runs, name, run.start_time, run.run_id if name == run.run_name else name)
        return list(runs.values())

    def read_blob(self, ctx: Any = None, *, blob_key: str) -> Any:
        return self._forward("read_blob", ctx, blob_key=real_blob_key(blob_key))

    def experiment_metadata(self, ctx: Any = None, **query: Any) -> Any:
        """The logdir's own path or URL may hold a secret."""
        found = self._forward("experiment_metadata", ctx, **query)
        location = found and self._names().masker("").path(found.data_location)
        if not found or location == found.data_location:
            return found
        return provider.ExperimentMetadata(
            data_location=location,
            experiment_name=found.experiment_name,
            experiment_description=found.experiment_description,
            creation_time=found.creation_time,
        )

    list_plugins: Any = partialmethod(_forward, "list_plugins")
    list_hyperparameters = partialmethod(_forward, "list_hyperparameters")
    read_hyperparameters = partialmethod(_forward, "read_hyperparameters")
    list_scalars: Any = partialmethod(_by_run, "list_scalars")
    list_tensors: Any = partialmethod(_by_run, "list_tensors")
    list_blob_sequences = partialmethod(_by_run, "list_blob_sequences")
    read_scalars: Any = partialmethod(_sampled, "read_scalars")
    read_tensors: Any = partialmethod(_sampled, "read_tensors")
    read_blob_sequences = partialmethod(_sampled, "read_blob_sequences")


def add_run(runs: dict[str, provider.Run], name: str, start: float | None, run_id: str) -> None:
    """Accounts of one run merge, and it starts with the earliest of them."""
    if known := runs.get(name):
        start = min((t for t in (start, known.start_time) if t is not None), default=None)
    runs[name] = provider.Run(known.run_id if known else run_id, name, start)
