"""The ways in which TensorBoard spells a run's name, for it joins names as it would join paths.

Our names have slashes on every system.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from os import sep

from tensorboard.data import provider

from tb_multiformat.bridge.provider.renaming import ByRunAndTag, Names
from tb_multiformat.bridge.provider.scalars import Query
from tb_multiformat.model.masking import Masker
from tb_multiformat.store.snapshot import Snapshot

IS_TENSORBOARD_2_15 = not hasattr(provider.DataProvider, "read_last_scalars")
"""Its HParams plugin asks for a sample of one point instead, and for `entry/.` as `entry`."""


def with_slashes(native: str) -> str:
    return native.replace(sep, "/")


def canonical(asked: str) -> str:
    """The HParams plugin joins a session and a group, so a root's `train` arrives as `./train`.

    On Windows, where the group is empty, `a/b` arrives as `a/b\\`.
    """
    return with_slashes(asked.removesuffix(sep)).removeprefix("./").replace("/./", "/")


def under_any_spelling(query: Query, answer: Callable[[Query], ByRunAndTag]) -> ByRunAndTag:
    """Answers for the runs that a query means, under the names that it gave."""
    if query.runs is None:
        return answer(query)
    meant = {asked: _meanings(asked) for asked in sorted(query.runs)}
    found = answer(replace(query, runs={name for names in meant.values() for name in names}))
    return {
        asked: found[name]
        for asked, names in meant.items()
        for name in reversed(names)  # The likeliest is written last.
        if name in found
    }


def _meanings(asked: str) -> tuple[str, ...]:
    name = canonical(asked)
    # A label from a log may hold a backslash of its own.
    names = (name,) if sep == "/" else (asked.removesuffix(sep), name)
    return (*names, f"{name}/.") if IS_TENSORBOARD_2_15 else names


def event_names(snapshot: Snapshot) -> Names:
    """Until there is a run of ours to merge with, event files keep TensorBoard's own names."""
    is_plain = sep == "/" or snapshot.is_idle
    return snapshot.event_names if is_plain else _WindowsNames(snapshot.event_names)


@dataclass(frozen=True)
class _WindowsNames:
    """For a loader that calls the folder `a/b` of the entry `x` by the name `x\\a\\b`."""

    names: Names

    def rename(self, native: str) -> str | None:
        return self.names.rename(with_slashes(native))

    def origins(self, name: str) -> list[str]:
        """An entry's own name keeps its slashes, and so does a remote run's."""
        return [
            sep.join(origin.rsplit("/", backslashes))
            for origin in self.names.origins(name)
            for backslashes in range(origin.count("/") + 1)
        ]

    def precedence(self, native: str) -> int:
        return self.names.precedence(with_slashes(native))

    def outranked(self, native: str) -> Collection[str]:
        return self.names.outranked(with_slashes(native))

    def tags(self, native: str) -> Mapping[str, str]:
        return self.names.tags(with_slashes(native))

    def related_tags(self, tags: Collection[str]) -> Collection[str]:
        return self.names.related_tags(tags)

    def masker(self, native: str) -> Masker:
        return self.names.masker(with_slashes(native))
