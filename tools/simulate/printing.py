"""Turns records into the text of a console log or of a table."""

from __future__ import annotations

import csv
import io
import json
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tools.simulate import ways
from tools.simulate.training import SHARE, Launch, Record, Training

_WORDS = ["Ada", "the king", "nobody", "a gull"]


def table_pieces(launches: Sequence[Launch], form: str) -> list[str]:
    """A line for each record, after a CSV file's header."""
    rows = [_row(record) for launch in launches for record in launch.records]
    if form == "jsonl":
        return [json.dumps(row) + "\n" for row in rows]
    text = io.StringIO()
    table = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    table.writeheader()
    table.writerows(rows)
    return text.getvalue().splitlines(keepends=True)


def _row(record: Record) -> dict[str, float]:
    rank = {} if record.rank is None else {"rank": record.rank}
    values = {("" if record.is_training else "val_") + k: v for k, v in record.values.items()}
    return {**rank, "epoch": record.epoch, "step": record.step, **values}


class Console:
    """Prints in one way. `way` has the name of each factor's choice, and `style` its content."""

    def __init__(self, way: Mapping[str, str], style: Mapping[str, Any], training: Training):
        self.way, self.style, self.training = way, style, training
        self.form = way["form"]
        self.heading, _, self.counter = style["counter"].rpartition("\n")
        self.validation, self.lead = style["validation"]

    def pieces(self, launch: Launch, seed: int, draw: random.Random) -> Iterator[str]:
        """What precedes training, and then all that is printed for each record."""
        noise, where = self.style["noise"]
        settings = self.style["settings"].format(lr=launch.lr, seed=seed)
        yield f"{noise}\n{settings}\n" if where == "top" else f"{settings}\n"
        validations = {(r.epoch, r.rank): r for r in launch.records if not r.is_training}
        best = math.inf
        for place, record in enumerate(launch.records):
            numbers = self._numbers(record, launch)
            lines = self._lines(record, validations.get((record.epoch, record.rank)), numbers)
            first = next(iter(record.values.values()))
            is_due = where == "always" or (where == "sometimes" and draw.random() < 0.1)
            if where == "after validation" and not record.is_training:
                is_due, best = "{v}" not in noise or first < best, min(best, first)
            if is_due:
                word, x, y = draw.choice(_WORDS), draw.randint(2, 900), draw.randint(2, 900)
                lines += noise.format(x=x, y=y, v=first, w=word, **numbers).split("\n")
            rank = "" if record.rank is None else self.style["rank"].format(r=record.rank)
            prefix = rank + self.style["prefix"].format(m=place // 60, z=place % 60)
            yield "".join(prefix + line.replace("\r", f"\r{prefix}") + "\n" for line in lines)

    def _numbers(self, record: Record, launch: Launch) -> dict[str, Any]:
        epochs, batches = self.training.epochs, self.training.batches
        done = record.step / (epochs * batches)
        return {
            "e": record.epoch,
            "b": record.batch,
            "s": record.step,
            "E": epochs,
            "B": batches,
            "S": epochs * batches,
            "p": round(100 * done),
            "left": round(59 * (1 - done)),
            "lr": launch.lr * (1 - 0.9 * done),
            "z": 40 + record.step * 7 % 19,
        }

    def _lines(self, record: Record, check: Record | None, numbers: dict[str, Any]) -> list[str]:
        """`check` is the validation of the record's epoch, which some print on the same line."""
        cells = self._cells(record)
        if not record.is_training:
            return self._validation(cells, numbers)
        if check and not self.validation:
            cells |= self._cells(check)
        case = self.style["case"]
        cells |= {case(k): v.format(**numbers) for k, v in self.style["extra"].items()}
        if self.form in ways.KEYED:
            return self._keyed(cells, numbers, record.opens_epoch)
        counter = case(self.counter.format(**numbers))
        if self.form == "tqdm":
            return [self._bar(counter, cells)]
        heading = [case(self.heading.format(**numbers))] * bool(self.heading and record.opens_epoch)
        pairs, counters = self._pairs(cells), [counter] * bool(counter)
        if self.form == "block":
            return [*heading, "-" * 30, *pairs, *counters, "-" * 30]
        parts = [*pairs, *counters] if self.form == "last" else [*counters, *pairs]
        return [*heading, self.style["separator"].join(parts)]

    def _validation(self, cells: dict[str, str], numbers: dict[str, Any]) -> list[str]:
        if not self.validation:
            return []
        if self.lead and self.form in ways.KEYED and self.form not in ways.WITH_HEADER:
            return self._keyed(cells, numbers, opens_epoch=False)
        pairs = self.style["separator"].join(self._pairs(cells))
        return self.validation.format(pairs=pairs, **numbers).split("\n")

    def _cells(self, record: Record) -> dict[str, str]:
        """Each value's name and text."""
        cells, lead = {}, "" if record.is_training else self.lead
        for name, value in record.values.items():
            text = self.style["number"].format(value)
            if self.training.in_percent and SHARE.search(name):
                text = f"{value:.2f}%"
            if self.way["number"] == "average" and record.is_training:
                text += f" ({record.means[name]:.4f})"
            cells[self.style["case"](lead + name)] = text
        return cells

    def _pairs(self, cells: Mapping[str, str]) -> list[str]:
        return [self.style["pair"].format(k=k, v=v) for k, v in cells.items()]

    def _bar(self, title: str, cells: Mapping[str, str]) -> str:
        """An epoch's bar, redrawn in place. Only its final state has the epoch's values."""
        total, postfix = self.training.batches, ", ".join(f"{k}={v}" for k, v in cells.items())
        name = next(iter(cells))
        return (
            f"{title}:   0%|          | 0/{total} [00:00<?, ?it/s]\r"
            f"{title}:  50%|█████     | {total // 2}/{total} [00:02<00:02, 9.87it/s, {name}=3.1]\r"
            f"{title}: 100%|██████████| {total}/{total} [00:04<00:00, 9.91it/s, {postfix}]"
        )

    def _keyed(
        self, cells: dict[str, str], numbers: dict[str, Any], opens_epoch: bool
    ) -> list[str]:
        counters = (pair.split("=") for pair in self.counter.format(**numbers).split())
        cells = {self.style["case"](k): v for k, v in counters} | cells
        if self.form == "dict":
            return ["{" + ", ".join(f"{k!r}: {_literal(v)!r}" for k, v in cells.items()) + "}"]
        if self.form == "json":
            return [json.dumps({k: _literal(v) for k, v in cells.items()}, ensure_ascii=False)]
        if self.form == "boxed-keys":
            rows = [f"| {k:<18} | {v:<16} |" for k, v in cells.items()]
            return ["-" * 41, *rows, "-" * 41]
        if self.form == "columns":
            header, row = ("".join(f"  {x:>16}" for x in xs) for xs in (cells, cells.values()))
            return [header, row] if opens_epoch else [row]
        header, row = ("|" + "".join(f" {x:^16} |" for x in xs) for xs in (cells, cells.values()))
        rule = "+" + ("-" * 18 + "+") * len(cells)
        return [rule, header, rule, row] if opens_epoch else [row]


def _literal(text: str) -> int | float | str:
    """A number with a unit or the like stays a string, as it would in a printed dict."""
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text
