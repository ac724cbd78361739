"""Gives tags other names, so that the same metric of different runs shares a chart."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from tb_multiformat.model.run import Run

T = TypeVar("T")


def renamed_tags(tagged: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    """A tag keeps its name where the run has the new one already, so that no curve is lost."""
    taken, renamed = set(tagged), {}
    for tag, new in names.items():
        if tag in tagged and new not in taken:
            renamed[tag] = new
            taken.add(new)
    return {renamed.get(tag, tag): each for tag, each in tagged.items()}


def with_tags_renamed(run: Run, names: Mapping[str, str]) -> Run:
    if names.keys().isdisjoint(run.series):
        return run
    return replace(run, series=renamed_tags(run.series, names))
