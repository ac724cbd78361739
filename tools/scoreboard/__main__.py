"""Scores the reading rules on the training logs of public repositories.

Exits with 2 if a repository cannot be had, and with 1 if --check finds a change.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import TimeoutError as FutureTimeoutError
from pathlib import Path

from pebble import ProcessPool
from platformdirs import user_cache_path

from tb_multiformat.model.run import escape_controls
from tools.scoreboard import report
from tools.scoreboard.judge import FAILURE, RIGHT, Entry, Result, judge
from tools.scoreboard.repositories import GITHUB, Repositories, UnavailableError
from tools.scoreboard.shown import Shown, load

HERE = Path(__file__).parent


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tools.scoreboard", description=__doc__)
    add = parser.add_argument
    add("manifests", nargs="*", type=Path, help="default: all of tools/scoreboard/manifests")
    add("--clones", type=Path, metavar="DIR", help="holds owner+name/repo; default: in the cache")
    add("--remote", default=GITHUB, metavar="URL", help="where missing clones come from")
    cache = user_cache_path("tb-multiformat-scoreboard")
    add("--cache", type=Path, default=cache, metavar="DIR", help="for the extracted commits")
    add("--results", type=Path, default=HERE / "results", metavar="DIR")
    add("--only", action="append", metavar="TEXT", help="repositories whose name contains it")
    add("--verbose", action="store_true", help="explain each fault")
    add("--write", action="store_true", help="record the results")
    add("--check", action="store_true", help="list what differs from the recorded results")
    add("--jobs", type=int, default=os.cpu_count() or 1, help="worker processes")
    add("--seconds", type=float, default=120, help="the time limit for a repository")
    return parser


def _judged(
    pool: ProcessPool, entries: Sequence[Entry], repositories: Repositories, seconds: float
) -> Iterator[tuple[str, list[Result]]]:
    """Each repository that can be had, with its results. One that fails to load shows nothing."""
    loading = []
    for entry in entries:
        try:
            root = repositories.files(entry["repo"], entry["commit"])
        except UnavailableError as error:
            print(f"unavailable: {entry['repo']}: {error}", file=sys.stderr)
        else:
            loading.append((entry, root, pool.schedule(load, [root], timeout=seconds)))
    for entry, root, future in loading:
        if error := future.exception():
            cause = "too slow" if isinstance(error, FutureTimeoutError) else type(error).__name__
            lines = [str(root), *getattr(error, "traceback", str(error)).splitlines()]
            failure = Result(entry["repo"], FAILURE, "loading", cause, lines)
            yield entry["repo"], [failure, *judge(entry, root, Shown())]
        else:
            yield entry["repo"], judge(entry, root, future.result())


def _explain(results: Sequence[Result], *, verbose: bool) -> None:
    for result in results:
        if result.kind == FAILURE or (verbose and result.verdict != RIGHT):
            lines = [str(result), *(f"    {line}" for line in result.explanation)]
            print(*map(escape_controls, lines), sep="\n", flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(arguments)
    repositories = Repositories(args.clones or args.cache / "clones", args.cache, args.remote)
    manifests = args.manifests or sorted((HERE / "manifests").glob("*.json"))
    samples = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in manifests}
    picks = [text.lower() for text in args.only or [""]]
    chosen = {
        sample: [entry for entry in entries if any(t in entry["repo"].lower() for t in picks)]
        for sample, entries in samples.items()
    }
    if not any(chosen.values()):
        parser.error("no repository is chosen")

    totals: list[tuple[str, list[Result], int]] = []
    changes, unavailable = [], 0
    with ProcessPool(args.jobs, context=multiprocessing.get_context("spawn")) as pool:
        for sample in filter(chosen.get, samples):
            judged = {}
            for repo, own in _judged(pool, chosen[sample], repositories, args.seconds):
                judged[repo] = own
                _explain(own, verbose=args.verbose)
            unavailable += len({entry["repo"] for entry in chosen[sample]} - judged.keys())
            results = [result for own in judged.values() for result in own]
            totals.append((sample, results, len(judged)))
            path = args.results / f"{sample}.txt"
            old = report.recorded(path)
            new = report.updated(old, results, {e["repo"] for e in samples[sample]} - judged.keys())
            changes += report.changes(old, new) if args.check else []
            if args.write:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text("".join(f"{line}\n" for line in new), encoding="utf-8")
    if len(totals) > 1:
        everything = [result for _, results, _ in totals for result in results]
        totals.append(("all samples", everything, sum(count for _, _, count in totals)))
    blocks = [changes, *(report.scores(*total) for total in totals)]
    print("\n\n".join(filter(None, map("\n".join, blocks))))
    return 2 if unavailable else int(bool(changes))


if __name__ == "__main__":
    sys.exit(main())
