"""The cases in testdata/, and whether a TensorBoard shows them as expected."""

import json
import math
import shutil
from pathlib import PurePosixPath

from tests.support.logs import TESTDATA

CASES = sorted(path.parent for path in TESTDATA.glob("*/*/expected.json"))


def stage(case, folder):
    """The `logs` of a copy of the case, with its links restored."""
    copy = shutil.copytree(TESTDATA / case, folder / (TESTDATA / case).name)
    links = copy / "links.json"
    for name, target in json.loads(links.read_text()).items() if links.exists() else ():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).unlink(missing_ok=True)
        (copy / name).symlink_to(target)
    return copy / "logs"


def expected_of(case):
    return json.loads((TESTDATA / case / "expected.json").read_text(encoding="utf-8"))


def expected_runs(case):
    return expected_of(case)["runs"]


def find_run(want, names, prefix=""):
    if "name" in want:
        return prefix + want["name"] if prefix + want["name"] in names else None
    matches = (name for name in names if want["name_contains"] in name[len(prefix) :])
    return min(matches, key=len, default=None)


def faults(board, cases):
    """`cases` are keyed by the prefix of their run names."""
    all_tags, all_sessions = board.tags(), board.sessions()
    found = []
    for prefix, case in cases.items():
        tags = {run: each for run, each in all_tags.items() if run.startswith(prefix)}
        sessions = {run: each for run, each in all_sessions.items() if run.startswith(prefix)}
        expected = expected_of(case)
        check = _curve_faults if "curves" in expected else _run_faults
        found += [f"{prefix}: {fault}" for fault in check(board, prefix, tags, sessions, expected)]
    return found


def _run_faults(board, prefix, tags, sessions, expected):
    seen = set()
    for want in expected["runs"]:
        if (run := find_run(want, {*tags, *sessions}, prefix)) is None:
            yield f"no run {want.get('name') or want['name_contains']}"
            continue
        seen.add(run)
        wrong = [*_chart_faults(board, run, tags, want), *_row_faults(sessions.get(run), want)]
        yield from (f"{run}: {fault}" for fault in wrong)
    parents = {str(parent) for run in seen for parent in PurePosixPath(run).parents}
    lone = {name for name in sessions if str(PurePosixPath(name)) not in parents}
    yield from (f"unexpected run {run}" for run in sorted({*tags, *lone} - seen))


def _curve_faults(board, prefix, tags, sessions, expected):
    for want in expected["curves"]:
        runs = [
            run
            for run in tags
            for tag in tags[run]
            if all(word in f"{run[len(prefix) :]}/{tag}".lower() for word in want["words"])
            and _has_points(board.series(run, tag), want)
        ]
        if not runs:
            yield f"no curve {want['words']} with the points {want['points'][:3]}"
        elif all(_lacking(sessions, run, want) for run in runs):
            yield f"the row of {runs[0]} lacks {_lacking(sessions, runs[0], want)}"
    charted = {tag for each in tags.values() for tag in each}
    yield from (f"{tag} is charted" for tag in expected.get("absent", []) if tag in charted)
    if len(tags) > expected.get("most_runs", math.inf):
        yield f"more than {expected['most_runs']} runs: {sorted(tags)}"
    if len(sessions) != expected.get("rows", len(sessions)):
        yield f"not {expected['rows']} HParams rows: {sorted(sessions)}"


def _has_points(got, want):
    """The wanted points must come in their order. A null step is any step."""
    rest = iter(got)
    return (want.get("and_more") or len(got) == len(want["points"])) and all(
        any(at in (None, step) and _close(value, wanted) for step, value in rest)
        for at, wanted in want["points"]
    )


def _lacking(sessions, run, want):
    """Of the run's own row, or the nearest above it. A name there may have a dotted prefix."""
    rows = {PurePosixPath(name): session["hparams"] for name, session in sessions.items()}
    above = (PurePosixPath(run), *PurePosixPath(run).parents)
    got = next((rows[path] for path in above if path in rows), {})
    return {
        name: value
        for name, value in want.get("hparams", {}).items()
        if not any(f".{key}".endswith(f".{name}") and _same_hparam(got[key], value) for key in got)
    }


def _close(got, want):
    got, want = float(got), float(want)
    both_nan = math.isnan(got) and math.isnan(want)
    return both_nan or math.isclose(got, want, rel_tol=2e-7, abs_tol=1e-30)


def _chart_faults(board, run, tags, want):
    yield from (f"{tag} is charted" for tag in want.get("absent", []) if tag in tags.get(run, ()))
    for tag, points in want.get("scalars", {}).items():
        got = board.series(run, tag)
        same_steps = [step for step, _ in got] == [step for step, _ in points]
        if not same_steps or not all(_close(a[1], b[1]) for a, b in zip(got, points, strict=True)):
            yield f"{tag} is {got[:5]}, not {points[:5]}"


def _row_faults(session, want):
    if not want.get("hparams") and "status" not in want:
        return
    if session is None:
        yield "no HParams row"
        return
    for name, value in want.get("hparams", {}).items():
        if not _same_hparam(got := session["hparams"].get(name), value):
            yield f"hparam {name} is {got!r}, not {value!r}"
    if "status" in want and session["status"] != want["status"]:
        yield f"status is {session['status']}, not {want['status']}"
    for tag, points in want.get("scalars", {}).items():
        if not _close(shown := session["metrics"].get(tag, math.nan), points[-1][1]):
            yield f"HParams shows {shown} for {tag}, not {points[-1][1]}"


def _same_hparam(got, want):
    """A name whose type differs between runs is served as text."""
    try:
        return math.isclose(float(got), float(want), rel_tol=1e-9)
    except (TypeError, ValueError):
        return str(got).lower() == str(want).lower()
