"""Compares what is shown of a repository with its entry in a manifest."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tb_multiformat.model.notice import Notice
from tools.scoreboard.shown import Curve, Shown, ShownRun

Entry = Mapping[str, Any]
"""A repository of a manifest. Its cases and their curves are plain JSON too."""

FORMATS = ("console", "table", "json", "array")
RIGHT = "right"
MISREAD = "silently misread"
NOTICED = "missed with a notice"
SILENT = "missed in silence"
HPARAM, CLUTTER, FALSE_RUN, FAILURE = "hparam", "clutter", "false run", "failure"

_EXAMPLES = 3
_LISTED = 8


@dataclass(frozen=True)
class Result:
    """The verdict on one log or one hparam, or a fault of the whole repository."""

    repo: str
    kind: str
    """A log's format, `HPARAM`, `CLUTTER`, `FALSE_RUN` or `FAILURE`."""
    subject: str
    verdict: str
    explanation: Sequence[str] = ()

    def __str__(self) -> str:
        """The line of a results file. It holds no path or time of the machine."""
        return f"{self.repo} | {self.kind} | {self.subject} | {self.verdict}"


def judge(entry: Entry, root: Path, shown: Shown) -> list[Result]:
    logs = [result for case in entry["cases"] for result in _log(entry["repo"], case, root, shown)]
    return [*logs, *_clutter(entry, root, shown), *_false_runs(entry, root, shown)]


def matches(glob: str, path: str) -> bool:
    """As in .gitignore, but only `*` and `?` are special: file names often hold brackets."""
    parts = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    body = re.sub(r"\*\*/?|.", lambda m: parts.get(m[0], re.escape(m[0])), glob.strip("/"))
    anywhere = "" if "/" in glob.rstrip("/") else "(.*/)?"
    return bool(re.fullmatch(f"{anywhere}{body}(/.*)?", path))


def _same(found: object, wanted: object) -> bool:
    if isinstance(found, int | float) and isinstance(wanted, int | float):
        return math.isclose(found, wanted, rel_tol=1e-6)
    return found == wanted


def _is_printed_as(found: object, wanted: object) -> bool:
    """A table beside a console log has the same points with more digits, and rightly wins."""
    if isinstance(found, float) and isinstance(wanted, float) and math.isfinite(found):
        return _same(found, wanted) or wanted in (round(found, 3), round(found, 4))
    return _same(found, wanted)


def _agreements(wanted: Entry, curve: Curve) -> dict[str, bool]:
    """Which parts of a label the curve meets. It is the labelled curve if it meets all."""
    name = f"{curve.run} {curve.tag}".lower()
    return {
        "first value": _is_printed_as(curve.first[1], wanted["first"][1]),
        "last value": _is_printed_as(curve.last[1], wanted["last"][1]),
        "count": curve.count == wanted["count"],
        "words": all(word in name for word in wanted["words"]),
        "steps": wanted["first"][0] in (None, curve.first[0])
        and wanted["last"][0] in (None, curve.last[0]),
    }


def _log(repo: str, case: Entry, root: Path, shown: Shown) -> Iterator[Result]:
    file, curves = case["file"], shown.curves
    holders = [
        {curve.run for curve in curves if all(_agreements(wanted, curve).values())}
        for wanted in case["curves"]
    ]
    absent = [wanted for wanted, runs in zip(case["curves"], holders, strict=True) if not runs]
    if absent:
        yield _miss(repo, case, absent, root, shown)
    else:
        yield Result(repo, case["format"], file, RIGHT)
    names = set().union(*holders)
    settings = [
        (key, value)
        for run in shown.runs
        if any(run.name == "." or f"{name}/".startswith(f"{run.name}/") for name in names)
        for key, value in run.hparams.items()
    ]
    for name, wanted in case.get("hparams", {}).items():
        found = [value for key, value in settings if key.split(".")[-1].lower() == name.lower()]
        subject = f"{file}: {name} = {wanted}"
        if any(_same(value, wanted) for value in found):
            yield Result(repo, HPARAM, subject, RIGHT)
        else:
            has = found or [key for key, _ in settings][:_LISTED]
            why = f"shown: {has}" if names else "no labelled curve is shown"
            yield Result(
                repo, HPARAM, subject, "wrong" if found else "absent", [f"{root / file}", why]
            )


def _miss(repo: str, case: Entry, absent: Sequence[Entry], root: Path, shown: Shown) -> Result:
    """A wrong reading is excused only by a warning, and a file left out by any notice."""
    file = case["file"]
    own = [run for run in shown.runs if file in run.files]
    notices = [notice for notice in shown.notices if _is_about(notice, file)]
    if any(notice.level == "dropped" or not own for notice in notices):
        verdict = NOTICED
    else:
        verdict = MISREAD if own else SILENT
    lines = [str(root / file)]
    for wanted in absent:
        ends = f"{tuple(wanted['first'])} to {tuple(wanted['last'])}"
        lines.append(f"wanted {wanted['words']}: {wanted['count']} points, {ends}")
        lines += _nearest(wanted, [curve for run in own for curve in run.curves])
    lines += [f"{notice.level}: {notice}" for notice in notices[:_EXAMPLES]]
    lacking = ", ".join(" ".join(wanted["words"]) or "a curve" for wanted in absent)
    return Result(repo, case["format"], f"{file} lacks {lacking}", verdict, lines)


def _is_about(notice: Notice, file: str) -> bool:
    """Whether it names the file, or says that a folder which holds the file is left out."""
    return notice.path == file or (notice.level == "skipped" and file.startswith(f"{notice.path}/"))


def _nearest(wanted: Entry, curves: Sequence[Curve]) -> Iterator[str]:
    faults = {
        curve: [part for part, agrees in _agreements(wanted, curve).items() if not agrees]
        for curve in curves
    }
    for curve in sorted(faults, key=lambda curve: len(faults[curve]))[:_EXAMPLES]:
        yield f"  shown {curve}; differs in {', '.join(faults[curve])}"


def _clutter(entry: Entry, root: Path, shown: Shown) -> Iterator[Result]:
    counts = {
        "runs": len({curve.run for curve in shown.curves}),
        "tags": len({curve.tag for curve in shown.curves}),
    }
    for what, count in counts.items():
        if count > (most := entry.get(f"most_{what}", math.inf)):
            lines = _described(shown.runs, root)
            yield Result(entry["repo"], CLUTTER, what, f"{count}, over {most}", lines)


def _false_runs(entry: Entry, root: Path, shown: Shown) -> Iterator[Result]:
    false = [
        run
        for run in shown.runs
        if not any(matches(glob, file) for glob in entry["logs"] for file in run.files)
    ]
    if false:
        files = sorted({file for run in false for file in run.files or [f"{run.name}/"]})
        more = f" and {len(files) - _EXAMPLES} more" if files[_EXAMPLES:] else ""
        subject = ", ".join(files[:_EXAMPLES]) + more
        yield Result(entry["repo"], FALSE_RUN, subject, str(len(false)), _described(false, root))


def _described(runs: Sequence[ShownRun], root: Path) -> list[str]:
    """The files that give the most curves, with a few of their runs and tags."""
    by_file: dict[str, list[ShownRun]] = {}
    for run in runs:
        by_file.setdefault(run.files[0] if run.files else run.name, []).append(run)
    lines = []
    for file in sorted(by_file, key=lambda file: -sum(len(run.curves) for run in by_file[file])):
        names = [run.name for run in by_file[file]]
        tags = list(dict.fromkeys(curve.tag for run in by_file[file] for curve in run.curves))
        line = f"{root / file}: {len(names)} runs {names[:2]}, {len(tags)} tags {tags[:_LISTED]}"
        first = by_file[file][0]
        if not tags:
            line += f", media {first.media[:_LISTED]}, hparams {[*first.hparams][:_LISTED]}"
        lines.append(line)
    rest = len(lines) - _LISTED
    return lines[:_LISTED] + [f"and {rest} more files"] * (rest > 0)
