"""The table of scores, and the results files that are committed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tb_multiformat.model.run import escape_controls
from tools.scoreboard.judge import (
    CLUTTER,
    FALSE_RUN,
    FORMATS,
    HPARAM,
    MISREAD,
    NOTICED,
    RIGHT,
    SILENT,
    Result,
)

_COLUMNS = (RIGHT, "right, no clutter", MISREAD, NOTICED, SILENT)


def scores(title: str, results: Sequence[Result], repositories: int) -> Iterator[str]:
    """A row for each format, and then the hparams and the false runs."""
    logs = [result for result in results if result.kind in FORMATS]
    cluttered = {result.repo for result in results if result.kind in (CLUTTER, FALSE_RUN)}
    yield f"{title}: {repositories} repositories"
    yield f"{'':8}{'logs':>5}" + "".join(name.rjust(max(len(name), 10) + 2) for name in _COLUMNS)
    for kind in (*FORMATS, "all"):
        if own := [log for log in logs if kind in (log.kind, "all")]:
            counts = [sum(log.verdict == name for log in own) for name in _COLUMNS]
            counts[1] = sum(log.verdict == RIGHT and log.repo not in cluttered for log in own)
            cells = (
                f"{count} {count / len(own):4.0%}".rjust(max(len(name), 10) + 2)
                for name, count in zip(_COLUMNS, counts, strict=True)
            )
            yield f"{kind:8}{len(own):5}" + "".join(cells)
    hparams = [result.verdict == RIGHT for result in results if result.kind == HPARAM]
    false = sum(result.kind == FALSE_RUN for result in results)
    yield f"hparams: {_share(sum(hparams), len(hparams))}"
    yield f"repositories with a false run: {_share(false, repositories)}"


def _share(count: int, total: int) -> str:
    return f"{count} of {total}" + (f" ({count / total:.0%})" if total else "")


def recorded(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []


def updated(old: Sequence[str], results: Sequence[Result], kept: Collection[str]) -> list[str]:
    """The lines of a results file. The repositories in `kept` were not judged, and keep theirs."""
    others = [line for line in old if line.partition(" | ")[0] in kept]
    return sorted([*others, *(escape_controls(str(result)) for result in results)])


def changes(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The lines that went or came, by repository."""
    went = [("-", line) for line in old if line not in new]
    came = [("+", line) for line in new if line not in old]
    ordered = sorted(went + came, key=lambda change: change[1].partition(" | ")[0])
    return [f"{sign} {line}" for sign, line in ordered]
