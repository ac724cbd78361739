"""A training script, drawn from a seed."""

from __future__ import annotations

import random
from collections.abc import Sequence
from pathlib import Path

from tools.simulate import ways
from tools.simulate.printing import Console, table_pieces
from tools.simulate.training import Launch, Training

FILES = {"console": "train.log", "csv": "metrics.csv", "jsonl": "metrics.jsonl"}


class Script:
    """One way of training and of logging. `fixed` chooses factors by name, as in `form="block"`.

    For a property test, take `launches, _ = script.job()`. Then `write` them in each format of
    `FILES`, or join the first few of their `pieces` to get the log at an earlier moment.
    """

    def __init__(self, seed: int, *, wide: bool = False, **fixed: str) -> None:
        self.random = draw = random.Random(seed)
        self.is_wide = wide
        pools = (
            {"form": ways.WIDE_FORMS, **ways.WIDE} if wide else {"form": ways.FORMS, **ways.USUAL}
        )
        way = {factor: next(iter(pool)) for factor, pool in ways.FIXED.items()}
        way |= {factor: draw.choice(list(pool)) for factor, pool in pools.items()} | fixed
        self.way = way = _made_coherent(way, draw) | fixed
        self.is_table = way["form"] in ways.TABLES
        self.format = way["form"] if self.is_table else "console"
        self.counter = ways.COUNTERS[way["counter"]]
        self.is_per_epoch = _is_per_epoch(way)
        self.style = {
            factor: self.counter if factor == "counter" else pool[way[factor]]
            for factor, pool in ways.WIDE.items()
        }
        epochs, every = draw.randint(6, 10), draw.choice([10, 25, 50])
        batches = every * draw.randint(4, 7)
        self.training = Training(
            draw,
            self.style["names"],
            epochs,
            batches,
            every=batches if self.is_per_epoch else every,
            counts_from_zero=way["base"] == "zero",
            in_percent=way["number"] == "percent",
        )
        self._console = Console(way, self.style, self.training)

    @property
    def factors(self) -> dict[str, str]:
        """The choices that bear on its logs."""
        names = ["form", *(ways.WIDE if self.is_wide else ways.USUAL)]
        if self.is_table:
            names = [name for name in names if name in ("form", "names", "trouble", "base")]
        if self.way["trouble"] != "ranks":
            names = [name for name in names if name != "rank"]
        return {name: self.way[name] for name in names}

    def job(self, trouble: str = "none") -> tuple[list[Launch], list[Launch]]:
        """The launches of a new job as they were logged, and the runs that their owner means."""
        return self.training.job(trouble)

    def pieces(
        self, launches: Sequence[Launch], fmt: str | None = None, *, seed: int = 0
    ) -> list[str]:
        """The log's text, cut between records. Each call draws new noise."""
        if (fmt := fmt or self.format) != "console":
            return table_pieces(launches, fmt)
        return [p for launch in launches for p in self._console.pieces(launch, seed, self.random)]

    def write(
        self,
        folder: Path,
        launches: Sequence[Launch],
        fmt: str | None = None,
        *,
        seed: int = 0,
        crashed: bool = False,
    ) -> Path:
        """Writes the log in the script's own format, or in `fmt`, and returns its path."""
        fmt = fmt or self.format
        ending = [f"{ways.TRACEBACK}\n"] if crashed and fmt == "console" else []
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / FILES[fmt]
        path.write_bytes("".join(self.pieces(launches, fmt, seed=seed) + ending).encode())
        return path


def _is_per_epoch(way: dict[str, str]) -> bool:
    counter = ways.COUNTERS[way["counter"]]
    return "{s" not in counter and "{b" not in counter


def _made_coherent(way: dict[str, str], draw: random.Random) -> dict[str, str]:
    """Replaces the choices that no script would combine, or that would leave no truth to find."""
    way, form = dict(way), way["form"]
    if form in ways.TABLES and way["trouble"] == "crash":
        way["trouble"] = "none"
    if (way["counter"], way["names"]) == ("foreign", "unlisted"):  # No word would say "training".
        way["counter"] = "iter"
    if form in ways.KEYED:
        way["counter"] = draw.choice(list(ways.KEYED_COUNTERS))
    if form == "tqdm":
        way |= {"counter": draw.choice(list(ways.BAR_COUNTERS)), "prefix": "none"}
    if form in ways.KEYED and way["number"] == "tensor":
        way["number"] = "shortest"
    if way["number"] == "average" and (_is_per_epoch(way) or form in ("dict", "json")):
        way["number"] = "fixed"
    if _is_per_epoch(way) and draw.random() < 0.3:  # The commonest habit of such scripts.
        way["validation"] = draw.choice(["same-line", "same-line-words"])
    shares_line = not ways.WIDE["validation"][way["validation"]][0]
    if shares_line and (form in ways.WITH_HEADER or not _is_per_epoch(way)):
        way["validation"] = "named"
    return way
