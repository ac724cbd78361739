"""Guild AI: homes, runs, and the tree of links that `guild tensorboard` serves."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from tb_multiformat.layouts.base import Claim, Layout
from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.hparams import flatten_hparams
from tb_multiformat.model.run import Hparam, Run, Status, status_of_exit
from tb_multiformat.tables.vocabulary import LOG_STEMS, split_name

_RUN_ID = re.compile(r"[0-9a-f]{32}")
_VIEW_NAME = re.compile(r"[0-9a-f]{8}( |$)")
_IN_TRASH = re.compile(r"(^|/)trash/runs/[^/]+$")
_LARGEST_HASHED_BYTES = 16 << 20


class Guild(Layout):
    """A Guild home or run. Only the files that a run produced are its logs."""

    name = "guild"
    rank = -10

    def claim(self, folder: Folder) -> Claim | None:
        if ".guild" in folder.folders and "opref" in (meta := folder.child(".guild")).files:
            return _run(folder, meta)
        if _VIEW_NAME.match(folder.name) and (real := _linked_run(folder)):
            return Claim(stands_for=real)
        if "runs" in folder.folders and _is_home(folder):
            return Claim(hides={"trash", "cache", "locks"})
        return None


def _is_home(folder: Folder) -> bool:
    if folder.name == ".guild":
        return True
    runs = folder.child("runs") if folder.folders & {"trash", "cache"} else None
    first = next(filter(_RUN_ID.fullmatch, sorted(runs.folders)), None) if runs else None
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


def _run(folder: Folder, meta: Folder) -> Claim:
    is_staged = "STAGED" in meta.files and not meta.files & {"LOCK.remote", "PENDING"}
    if is_staged or "proto" in meta.folders or _IN_TRASH.search(folder.within):
        return Claim(hides={""})
    run_id = folder.name if _RUN_ID.fullmatch(folder.name) else _word(meta, "id") or folder.name
    operation = _operation(meta.text("opref"))
    label = " ".join(str(meta.document("attrs/label") or "").split())
    described = {
        "operation": operation,
        "label": label,
        "sourcecode": _word(meta, "sourcecode_digest")[:8],
    }
    flags = meta.mapping("attrs/flags")
    hparams: dict[str, Hparam] = {name: text for name, text in described.items() if text}
    hparams |= flatten_hparams(flags)
    hparams |= _upstream_ids(meta, flags)
    run = Run(
        hparams=hparams,
        status=_status(meta),
        start_time=_seconds(_word(meta, "started")),
        end_time=_seconds(_word(meta, "stopped")),
        id=run_id,
    )
    other_runs = {n for n in folder.links & folder.folders if folder.size(f"{n}/.guild/opref")}
    return Claim(
        runs=[run],
        name=f"{run_id[:8]} {operation} {label}".rstrip(" /.") or run_id,
        at_top=True,
        adopts={".guild"},
        hides={*_not_produced(folder, meta), *other_runs, *(f".guild/{n}" for n in meta.folders)},
    )


def _word(meta: Folder, attribute: str) -> str:
    """A one-word YAML document. Parsing would turn a digest such as 1234e567 into a number."""
    return next(iter(meta.text(f"attrs/{attribute}").split()), "").strip("'\"")


def _seconds(microseconds: str) -> float | None:
    return int(microseconds) / 1e6 if microseconds.isdecimal() else None


def _fields(line: str) -> list[str]:
    if "'" not in line.replace(" '' ", " ") and '"' not in line and "\\" not in line:
        return [field.strip("'") for field in line.split()]  # shlex is slow, and seldom needed.
    with contextlib.suppress(ValueError):
        return shlex.split(line)
    return []


def _operation(opref: str) -> str:
    return ":".join(filter(None, _fields(opref)[2:4]))


def _status(meta: Folder) -> Status:
    if "LOCK.remote" in meta.files:
        return "running"
    if "PENDING" in meta.files:
        return "unknown"
    with contextlib.suppress(ValueError):
        return status_of_exit(int(_word(meta, "exit_status")))
    pid = meta.text("LOCK").strip() if "LOCK" in meta.files else ""
    if pid.isdecimal() and (not meta.is_local or _is_alive(int(pid))):
        meta.look_again()
        return "running"
    return "failure"


def _is_alive(pid: int) -> bool:
    if os.name != "posix":  # On Windows, signal 0 is no mere question.
        return True
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return pid > 0


def _upstream_ids(meta: Folder, flags: dict[Any, Any]) -> dict[str, Hparam]:
    """Each operation dependency's full run id, under its flag's name."""
    if b"operation:" not in meta.read("attrs/deps"):
        return {}
    found: dict[str, Hparam] = {}
    for resource, sources in meta.mapping("attrs/deps").items():
        for name, source in sources.items() if isinstance(sources, dict) else ():
            if isinstance(source, dict) and str(source.get("uri")).startswith("operation:"):
                ids = _RUN_ID.findall(f"{source.get('config')} {source.get('paths')}")
                if ids:
                    found[str(resource if resource in flags else name)] = ids[0]
    return found


def _not_produced(folder: Folder, meta: Folder) -> Iterator[str]:
    """Source code and dependencies, except for the copies that the run has since rewritten."""
    for line in meta.text("manifest").splitlines():
        fields = _fields(line)
        if len(fields) < 3 or not (path := fields[1].removeprefix("./").strip("/")):
            continue
        kind, _, digest = fields[:3]
        could_be_log = folder.is_candidate(path) is not False or split_name(path)[0] in LOG_STEMS
        if not (could_be_log and kind in ("s", "d") and _is_rewritten(folder, path, kind, digest)):
            yield path


def _is_rewritten(folder: Folder, path: str, kind: str, digest: str) -> bool:
    parent, _, name = path.rpartition("/")
    if digest == "-" or ".." in path.split("/") or (size := folder.size(path)) is None:
        return False
    if name in (folder.child(parent) if parent else folder).links:
        return False
    if size > _LARGEST_HASHED_BYTES:  # Guild copies only small files as source code.
        return kind == "s"
    return hashlib.sha1(folder.read(path), usedforsecurity=False).hexdigest() != digest
