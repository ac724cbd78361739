"""Guild AI: homes, runs, exports, and the tree of links that `guild tensorboard` serves."""

from __future__ import annotations

import re
from collections import Counter, deque

from tb_multiformat.layouts.base import Claim, Layout
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.layouts.trackers.guild.manifest import not_produced
from tb_multiformat.layouts.trackers.guild.records import RUN_ID, GuildRun
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.notice import Level, Notice
from tb_multiformat.model.run import Hparam, Run

_VIEW_NAME = re.compile(r"[0-9a-f]{8}( |$)")
_IN_TRASH = re.compile(r"(^|/)trash/runs/[^/]+$")
_MOST_UPSTREAM_RUNS = 16
_LONGEST_NAME = 80
_ZIPPED_RUN = re.compile(rb"PK\x03\x04.{26}([0-9a-f]{32})/", re.DOTALL)
"""An archive whose first entry is a folder named as a run."""
_MOST_ARCHIVES = 8
"""More in one folder are checkpoints or data, which are not worth opening."""


class Guild(Layout):
    """A Guild home or run. Only the files that a run produced are its logs."""

    name = "guild"
    rank = -10

    def claim(self, folder: Folder) -> Claim | None:
        if run := GuildRun.at(folder):
            return _claim_run(run)
        if _VIEW_NAME.match(folder.name) and (real := _linked_run(folder)):
            return Claim(stands_for=real)
        if "runs" in folder.folders and _is_home(folder):
            return Claim(hides={"trash", "cache", "locks"})
        return _claim_zipped_exports(folder)


def _is_home(folder: Folder) -> bool:
    if folder.name == ".guild":
        return True
    runs = folder.child("runs") if folder.folders & {"trash", "cache"} else None
    first = next(filter(RUN_ID.fullmatch, sorted(runs.folders)), None) if runs else None
    return first is not None and folder.size(f"runs/{first}/.guild/opref") is not None


def _linked_run(view: Folder) -> Folder | None:
    """Each link of a view has the path that its target has within the run."""
    for path in view.walk():
        parent, _, name = path.rpartition("/")
        if name in (view.child(parent) if parent else view).links:
            real = view.target_folder(path, path.count("/") + 1)
            if real.name.startswith(view.name[:8]) and ".guild" in real.folders:
                return real
    return None


def _claim_zipped_exports(folder: Folder) -> Claim | None:
    archives = [name for name in folder.files if name.endswith((".zip", ".ZIP"))]
    exports = []
    for name in archives if len(archives) <= _MOST_ARCHIVES else ():
        if first := _ZIPPED_RUN.match(folder.read(name, 64)):
            unzipped = (f"{at}{first[1].decode()}/.guild/opref" for at in ("", f"{name[:-4]}/"))
            level: Level = "skipped" if any(map(folder.size, unzipped)) else "dropped"
            cause = "is a zipped export of Guild runs, which is not read"
            remedy = "unzip it, and show that folder"
            folder.notice(name, Notice(cause, remedy, level, kind="zipped-export"))
            exports.append(name)
    return Claim(takes=exports) if exports else None


def _claim_run(run: GuildRun) -> Claim:
    folder, meta = run.folder, run.meta
    is_staged = "STAGED" in meta.files and not meta.files & {"LOCK.remote", "PENDING"}
    if is_staged or "proto" in meta.folders or _IN_TRASH.search(folder.within):
        return Claim(hides={""})
    run_id, operation = run.id, run.operation
    label = " ".join(str(meta.document("attrs/label") or "").split())
    described = {
        "operation": operation,
        "label": label,
        "sourcecode": run.word("sourcecode_digest")[:8],
        "tags": _tags(run),
    }
    hparams: dict[str, Hparam] = {name: text for name, text in described.items() if text}
    if run.word("marked").lower() in ("true", "yes"):
        hparams["marked"] = True
    hparams |= _upstream_flags(run)
    taken = {*hparams.keys() & {"tags", "marked"}, "operation", "label", "sourcecode"}
    hparams |= {f"flags.{n}" if n in taken else n: v for n, v in _flags(run).items()}
    hparams |= run.upstream_ids()
    row = Run(
        hparams=hparams,
        status=run.status(),
        start_time=run.seconds("started"),
        end_time=run.seconds("stopped"),
        id=run_id,
    )
    return Claim(
        runs=[row],
        name=_shortened(f"{run_id[:8]} {operation}", label).rstrip(" /.") or run_id,
        at_top=True,
        adopts={".guild"},
        console=".guild/output",
        hides={*not_produced(run), *_other_runs(run), *(f".guild/{n}" for n in meta.folders)},
    )


def _tags(run: GuildRun) -> str:
    tags = run.meta.document("attrs/tags") if run.meta.size("attrs/tags") else None
    return ", ".join(sorted(map(str, tags))) if isinstance(tags, list) else ""


def _shortened(name: str, label: str) -> str:
    """Guild's default label lists every flag. Half a secret would not be masked, so words stay."""
    for word in label.split():
        if len(name) + len(word) >= _LONGEST_NAME:
            return f"{name} …"
        name = f"{name} {word}"
    return name


def _flags(run: GuildRun) -> dict[str, Hparam]:
    return flatten_hparams(run.meta.mapping("attrs/flags"))


def _upstream_flags(run: GuildRun) -> dict[str, Hparam]:
    """`train.lr`, for each run that this one depends on, however indirectly; nearest first."""
    inherited: dict[str, Hparam] = {}
    pending, seen = deque(run.upstream_ids().values()), {run.id}
    operations: Counter[str] = Counter()
    while pending and len(seen) <= _MOST_UPSTREAM_RUNS:
        run_id = pending.popleft()
        if run_id in seen or (upstream := run.neighbour(run_id)) is None:
            continue
        seen.add(run_id)
        operation, further = upstream.operation, upstream.upstream_ids()
        pending += further.values()
        operations[operation] += 1
        prefix = operation if operations[operation] == 1 else f"{operation}#{operations[operation]}"
        inherited |= {f"{prefix}.{n}": v for n, v in _flags(upstream).items() if n not in further}
    return inherited


def _other_runs(run: GuildRun) -> list[str]:
    """The folders in it that stand for runs which are shown from their own."""
    folder = run.folder
    linked = [name for name in folder.links & folder.folders if folder.size(f"{name}/.guild/opref")]
    steps = run.copied_steps() if folder.within and folder.folders - {".guild"} else []
    return [*linked, *(step.folder.name for step in steps if run.neighbour(step.id))]
