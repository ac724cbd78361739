"""What Guild records of a run in its `.guild` folder."""

from __future__ import annotations

import contextlib
import os
import re
import shlex

from tb_multiformat.layouts.folder import Folder
from tb_multiformat.model.run import Status, status_of_exit

RUN_ID = re.compile(r"[0-9a-f]{32}")
_EMPTY_FIELD = re.compile(r"(?<= )''(?= )")


class GuildRun:
    """A run's folder, and Guild's records of it."""

    def __init__(self, folder: Folder, meta: Folder) -> None:
        self.folder, self.meta = folder, meta
        self._upstream_ids: dict[str, str] | None = None

    @classmethod
    def at(cls, folder: Folder) -> GuildRun | None:
        if ".guild" in folder.folders and "opref" in (meta := folder.child(".guild")).files:
            return cls(folder, meta)
        return None

    @property
    def id(self) -> str:
        name = self.folder.name
        return name if RUN_ID.fullmatch(name) else self.word("id") or name

    @property
    def operation(self) -> str:
        return ":".join(filter(None, shell_fields(self.meta.text("opref"))[2:4]))

    def word(self, attribute: str) -> str:
        """A one-word YAML document. Parsing would turn a digest such as 1234e567 into a number."""
        written = next(iter(self.meta.text(f"attrs/{attribute}").split()), "")
        return "" if written == "null" else written.strip("'\"")

    def seconds(self, attribute: str) -> float | None:
        microseconds = self.word(attribute)
        return int(microseconds) / 1e6 if microseconds.isdecimal() else None

    def status(self) -> Status:
        meta = self.meta
        if "LOCK.remote" in meta.files:
            return "running"
        if "PENDING" in meta.files:
            return "unknown"
        with contextlib.suppress(ValueError):
            return status_of_exit(int(self.word("exit_status")))
        pid = meta.text("LOCK").strip() if "LOCK" in meta.files else ""
        if pid.isdecimal() and (not meta.is_local or _is_alive(int(pid))):
            meta.look_again()
            return "running"
        return "failure"

    def upstream_ids(self) -> dict[str, str]:
        """The run that each operation dependency came from, under its flag's name."""
        if self._upstream_ids is None:
            self._upstream_ids = self._read_upstream_ids()
        return self._upstream_ids

    def _read_upstream_ids(self) -> dict[str, str]:
        if b"operation:" not in self.meta.read("attrs/deps"):
            return {}
        flags, found = self.meta.mapping("attrs/flags"), {}
        for resource, sources in self.meta.mapping("attrs/deps").items():
            for name, source in sources.items() if isinstance(sources, dict) else ():
                if isinstance(source, dict) and str(source.get("uri")).startswith("operation:"):
                    ids = RUN_ID.findall(f"{source.get('config')} {source.get('paths')}")
                    if ids:
                        found[str(resource if resource in flags else name)] = ids[0]
        return found

    def origins_of(self, name: str) -> list[Folder]:
        """The local folders of this name that its dependencies were copied from."""
        resources = self.meta.mapping("attrs/deps").values() if self.folder.is_local else ()
        sources = (
            each for by_name in resources if isinstance(by_name, dict) for each in by_name.values()
        )
        paths = (each.get("paths") for each in sources if isinstance(each, dict))
        named = (str(path) for each in paths if isinstance(each, list) for path in each)
        return [self.folder.child(path) for path in named if path.endswith(f"/{name}")]

    def neighbour(self, run_id: str) -> GuildRun | None:
        """Another run of the same home or export."""
        if RUN_ID.fullmatch(self.folder.name):
            return GuildRun.at(self.folder.sibling(run_id))
        # The steps of a pipeline that was exported alone lie in it, under their own names.
        pipeline = GuildRun.at(self.folder.sibling(""))
        steps = pipeline.copied_steps() if pipeline else []
        return next((step for step in steps if step.id == run_id), None)

    def copied_steps(self) -> list[GuildRun]:
        """`guild export --copy-resources` puts a copy of each step where a pipeline has a link."""
        if self.meta.size("attrs/steps") is None:
            return []
        inner = map(self.folder.child, sorted(self.folder.folders - self.folder.links))
        return [step for step in map(GuildRun.at, inner) if step]


def shell_fields(line: str) -> list[str]:
    if "'" not in _EMPTY_FIELD.sub("", line) and '"' not in line and "\\" not in line:
        return [field.strip("'") for field in line.split()]  # shlex is slow, and seldom needed.
    with contextlib.suppress(ValueError):
        return shlex.split(line)
    return []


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
