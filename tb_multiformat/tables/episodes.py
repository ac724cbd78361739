"""Tells a data set of recorded episodes from a history, although both have rewards over steps."""

from __future__ import annotations

from collections.abc import Collection

from tb_multiformat.model.run import ancestors
from tb_multiformat.tables.scores import names_a_score
from tb_multiformat.tables.vocabulary import words_of

_ACTIONS = frozenset({"action", "actions"})
_OBSERVATIONS = frozenset({"obs", "observation", "observations", "state", "states"})


def holds_episodes(arrays: Collection[str]) -> bool:
    """Whether some groups hold what an agent saw and did, and nothing tells of its training."""
    if not any("action" in path.lower() for path in arrays):
        return False
    members: dict[str, set[str]] = {}
    for path in arrays:
        parts = path.split("/")
        for depth, part in enumerate(parts):
            members.setdefault("/".join(parts[:depth]), set()).add(part.lower())
    episodes = {
        group for group, held in members.items() if held & _ACTIONS and held & _OBSERVATIONS
    }
    return bool(episodes) and not any(
        "loss" in words_of(path) or (episodes.isdisjoint(ancestors(path)) and names_a_score(path))
        for path in arrays
    )
