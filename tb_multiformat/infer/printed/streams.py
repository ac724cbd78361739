"""Joins the kinds of line that report the same thing into streams, and names their columns."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from tb_multiformat.infer.names import classify, listed, split_among
from tb_multiformat.model.grouping import groups
from tb_multiformat.model.printout import BRACKET, TIME, TOTAL, Field, Kind
from tb_multiformat.model.table import Table, merge_by_line

UNNAMED = "\0#"
"""Before its place, the column of a number that nothing names."""
_SO_FAR = ("best", "min", "max")
"""A line may lack its best score so far, as when that starts as `None`."""


class Stream(NamedTuple):
    """What some lines report. They make one table, whatever else they differ in."""

    main: str = ""
    """The name of their training loss, their first score or else their first value."""
    context: tuple[str, ...] = ()
    """The words before the values that name nothing, such as `Generator` or `EMA`."""
    counters: tuple[str, ...] = ()
    """The counters and unnamed numbers before the first value, and the step after it."""
    split: str = ""
    """Of the main value. For lines without values, the split that they announce."""
    bar: str | None = None
    mark: str = ""
    heading: str = ""
    """The split that a heading above gives them."""
    part: str = ""
    """Such as `class 3`, where each part of a metric has a line."""

    @property
    def is_held_out(self) -> bool:
        return (self.heading or self.split) not in ("", "train")


Streams = dict[Stream, Table]


def distinct(name: str, taken: Container[str]) -> str:
    """The name, or else the first of `name (2)`, `name (3)` and so on that is free."""
    found, number = name, 1
    while found in taken:
        found = f"{name} ({(number := number + 1)})"
    return found


def job_word(name: str) -> str:
    """`fold` for `Training fold`, or `""` if the name could not tell jobs apart."""
    if name == BRACKET or classify(name).has("model_column", "run_column"):
        return name.lower()
    *_, last = "", *name.replace("_id", "").replace("_", " ").lower().split()
    return last if last in (*listed("job"), *listed("process")) else ""


def is_value(name: str) -> bool:
    """Whether a column is named, and neither a counter nor a label."""
    is_own = not (name.startswith(UNNAMED) or name.endswith(TOTAL) or name == TIME)
    return is_own and not classify(name).unit and not job_word(name) and name[0] != "("


def streams_of(kinds: Mapping[Kind, Table]) -> Streams:
    parts: dict[Stream, list[Table]] = {}
    for kind, table in kinds.items():
        stream, names = describe(kind)
        columns = {names.get(place, place): column for place, column in table.columns.items()}
        parts.setdefault(stream, []).append(replace(table, columns=columns))
    return {stream: merge_by_line(tables) for stream, tables in parts.items()}


def in_parts(streams: Streams, indexes: Mapping[Stream, tuple[str, ...]]) -> Streams:
    """Divides streams by their index columns, so that `class 3: iou` has a curve of its own."""
    found: Streams = {}
    for stream, table in streams.items():
        for cells, rows in groups(table, indexes.get(stream, ())):
            part = " ".join(f"{n} {cell}".removeprefix(f"{BRACKET} ") for n, cell in cells.items())
            found[stream._replace(part=part)] = table.take(rows).without(cells) if cells else table
    return found


@lru_cache(maxsize=8192)
def describe(kind: Kind) -> tuple[Stream, dict[str, str]]:
    """The kind's stream, and the name of each of its columns."""
    names = [*_column_names(kind.fields)]
    columns = {str(place): name for place, name in enumerate(names)}
    columns |= {place + TOTAL: name + TOTAL for place, name in columns.items()}
    values = [name for name in names if is_value(name)]
    scores = [name for name in values if classify(name).is_score]
    scores = [n for n in scores if classify(n).words.isdisjoint(_SO_FAR)] or scores
    losses = [n for n in scores if "loss" in classify(n).words and not classify(n).is_held_out]
    untimed = [name for name in values if not classify(name).has("time")]
    main = next(iter(losses or scores or untimed or values), "")
    leading = kind.fields[: names.index(values[0]) + 1 if values else None]
    words = [word for each in leading for word in each.context]
    counters = [name for name in names[: len(leading)] if classify(name).unit or UNNAMED in name]
    if not any(classify(name).unit == "step" or UNNAMED in name for name in counters):
        later = (n for n in names[len(leading) :] if classify(n).unit)
        counters += [n for n in later if not counters or classify(n).is_familiar_counter][:1]
    split = (
        classify(main).prefix or split_among([*words, *counters]) or ("" if main else kind.split)
    )
    context = tuple(word for word in words if not classify(word).split)
    if not main and not counters:  # A heading, or a label on a line of its own.
        context, split = (), kind.split or split_among(words)
    return Stream(main, context, tuple(counters), split, kind.bar, kind.mark), columns


def _column_names(fields: tuple[Field, ...]) -> Iterator[str]:
    """A split that is named in the line goes before the names that follow it."""
    taken: set[str] = set()
    section = latest = ""
    is_whole_line, unnamed = False, 0
    for each in fields:
        name, meaning = each.name, classify(each.name)
        announced = split_among([*each.context, *([name] if meaning.unit else [])])
        if announced:
            section, is_whole_line = announced, not any(map(is_value, taken))
        if not name:
            name, unnamed = f"{UNNAMED}{unnamed}", unnamed + 1
        elif not is_value(name):
            name = job_word(name) or name
        elif meaning.split:  # `Val Loss` passes its split on, and `val_loss` only to a repeat.
            is_heading = any(
                classify(w).split and not classify(w).is_score for w in name.split()[:-1]
            )
            section, latest, is_whole_line = meaning.prefix * is_heading, meaning.prefix, False
        elif section and (meaning.is_score or is_whole_line):
            name = f"{section}/{name}"
        elif latest and name in taken:
            name = f"{latest}/{name}"
        taken.add(name := distinct(name, taken))
        yield name
