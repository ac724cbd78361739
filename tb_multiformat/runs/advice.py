"""Notices about `group_over` and `join_resumes`: where they would help, and why they did not."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from tb_multiformat.infer.names import listed
from tb_multiformat.model.notice import Fix, Notice, nearest
from tb_multiformat.model.run import Run
from tb_multiformat.runs.groups import find_groups, is_one_of, seeded_jobs
from tb_multiformat.runs.repeats import Job, chosen_settings
from tb_multiformat.runs.resumes import Chain, path_of


def suggest_grouping(runs: Mapping[str, Run]) -> list[Notice]:
    keys = {key for run in runs.values() for key in run.hparams}
    over = [
        name for name in listed("seed_setting") if any(is_one_of(key, [name]) for key in keys)
    ] or ["seed"]
    repeated = [group for group in find_groups(runs, over) if len(group.members) > 1]
    if not repeated:
        return []
    first, second = repeated[0].members[:2]
    setting = _setting(over)
    notice = Notice(
        f"runs such as {first!r} and {second!r} differ only in a seed",
        f"for their mean and deviation, put {setting} at the top of this file",
        "guessed",
        kind="could-group",
        fields={"setting": setting},
        fixes=(_grouping(over),),
    )
    return [notice]


def why_ungrouped(
    runs: Mapping[str, Run], over: Collection[str], *, has_events: bool
) -> list[Notice]:
    """For runs of which no two group. Nothing is said where only one seed has been run so far."""
    jobs, _ = seeded_jobs(runs, over)
    asked = " or ".join(map(repr, over))
    if not jobs and runs and not has_events:
        keys = {key for run in runs.values() for key in run.hparams}
        meant = nearest(next(iter(over)), keys) if keys else ""
        remedy, fixes = (f"did you mean {meant!r}?", (_grouping([meant]),)) if meant else ("", ())
        cause = f"nothing is grouped: no run has the hparam {asked}"
        return [Notice(cause, remedy, "guessed", kind="no-such-seed", fixes=fixes)]
    if not (keys_in_the_way := _keys_in_the_way(jobs)):
        return []
    named = ", ".join(map(repr, keys_in_the_way))
    setting = _setting([*over, *keys_in_the_way])
    notice = Notice(
        f"nothing is grouped: runs that differ in {asked} also differ in {named}",
        f"if that does not matter, put {setting} at the top of this file",
        "guessed",
        kind="nothing-grouped",
        fields={"key": keys_in_the_way[0], "setting": setting},
        fixes=(_grouping([*over, *keys_in_the_way]),),
    )
    return [notice]


def _grouping(over: list[str]) -> Fix:
    return Fix("group_over", tuple(over), f"Average the runs over {' and '.join(map(repr, over))}")


def _setting(over: list[str]) -> str:
    """A JSON list of strings is also TOML."""
    return f"group_over = {json.dumps(over, ensure_ascii=False)}"


def _keys_in_the_way(jobs: Sequence[Job]) -> list[str]:
    """What differs between a job and its nearest with another seed, for most of the first few."""
    settings = [frozenset(each.items()) for each in chosen_settings(jobs)]
    votes: Counter[tuple[str, ...]] = Counter()
    for job, own in islice(zip(jobs, settings, strict=True), 20):
        others = (
            each for other, each in zip(jobs, settings, strict=True) if other.seeds != job.seeds
        )
        if keys := min(({key for key, _ in own ^ each} for each in others), key=len, default=None):
            votes[tuple(sorted(keys))] += 1
    return list(votes.most_common(1)[0][0]) if votes else []


def suggest_joining(chains: Sequence[Chain]) -> list[Notice]:
    if not chains:
        return []
    first, second = map(path_of, chains[0][:2])
    setting = "join_resumes = true"
    notice = Notice(
        f"{second!r} seems to continue {first!r}",
        f"to show such runs as one, put {setting} at the top of this file",
        "guessed",
        count=sum(len(chain) - 1 for chain in chains),
        kind="could-join",
        fields={"setting": setting},
        fixes=(Fix("join_resumes", True, "Show a job and its resumes as one run"),),
    )
    return [notice]
