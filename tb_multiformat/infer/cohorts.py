"""Plans siblings together, so that a short, flat or broken job is read as the others are.

Each file is first read alone, and says what it chose. Where the files of a cohort differ, the
choices with the most rows behind them are the precedent, and the other files are read again with
it. It is a heavy sign in their rankings, so a file that plainly contradicts it keeps its own plan.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from tb_multiformat.infer.plans import Plan
from tb_multiformat.model.table import Table

Choices = tuple[tuple[str, str], ...]
"""Decisions by name, such as the axis of a table, or the tag of a printed value."""

LEFT_OUT = "\0"
"""The choice of a file that did not chart something. Any sibling that did overrules it."""
_BARE = "\0\0"
_DIGITS = re.compile(r"\d+")


class Example(NamedTuple):
    """How one file was read, as far as its siblings are concerned."""

    shape: str
    """A table's header. Console logs have none: their choices are by kind of line."""
    choices: Choices
    """Empty if it was taken for no log."""
    rows: int


def example_of_table(table: Table, plan: Plan | None) -> Example | None:
    """`plan` is None for a table that is no log. Columns without names make no cohort."""
    if not (table.has_header and table.columns):
        return None
    is_bare = table.known_log and len(table.columns) == 1  # It is named after its file.
    shape = f"{_BARE}{table.rows}" if is_bare else "\0".join(table.columns)
    return Example(shape, (("", plan.choice),) if plan else (), table.rows)


def cohort_of(path: str, example: Example) -> tuple[str, ...]:
    """Equal for files of one shape and name, numbers aside, in one folder or in sibling folders."""
    *above, name = _DIGITS.sub("0", path).split("/")
    if example.shape.startswith(_BARE) and (last := re.search(r"[_-]0\.\w+$", name)):
        name = last[0]  # Numbered lists of one length, such as `ant_1.npy` and `hopper_2.npy`.
    return example.shape, "/".join(above[:-1]), name


def precedent(rows: Mapping[Choices, int]) -> tuple[Choices, list[Choices]]:
    """From the rows behind each set of choices: those that prevail, and those that differ."""
    votes: Counter[tuple[str, str]] = Counter()
    for choices, count in rows.items():
        votes.update({choice: count for choice in choices if choice[1] != LEFT_OUT})
    chosen = dict(sorted(votes, key=lambda choice: (votes[choice], choice)))
    model = tuple(sorted(chosen.items()))

    def differs(own: Choices) -> bool:
        return not own or any(chosen.get(name, choice) != choice for name, choice in own)

    return model, [*filter(differs, rows)] if model else []
