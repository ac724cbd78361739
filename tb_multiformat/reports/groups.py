"""The groups of a snapshot's logdirs, which the dashboards and the tables share."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from tb_multiformat.model.run import Run
from tb_multiformat.runs.groups import Group, Tags, find_groups
from tb_multiformat.store.snapshot import Snapshot


def groups_by_entry(
    snapshot: Snapshot,
    runs: Mapping[str, Run],
    over: Collection[str] = (),
    tags: Tags | None = None,
) -> list[tuple[str, Group]]:
    """Each group, with the name of its logdir. `over` replaces the logdirs' own `group_over`.

    Each logdir is grouped apart: `baseline` and `ours` may differ in code that no config shows.
    """
    found = []
    for logdir in snapshot.logdirs:
        if keys := over or logdir.group_over:
            entry = logdir.entry or ""
            own = {name: run for name, run in runs.items() if snapshot.logdir_of(name) is logdir}
            for group in find_groups(own, keys, tags):
                found.append((entry, replace(group, label=group.label.removeprefix(f"{entry}/"))))
    return found
