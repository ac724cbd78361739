"""How a worker process starts: a new interpreter that takes nothing from the current folder.

None of multiprocessing's start methods will do. `fork` copies the caller's threads' locks and
its open databases. `spawn` and `forkserver` run the caller's script again, import from the
current folder, which may be a logdir, and are refused in a daemonic process.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any

from tb_multiformat.reading.workers.pool import OBJECTS_BETWEEN_COLLECTIONS

_BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"
_PACKAGE_HOME = str(Path(__file__).parents[3])
_LEAST_MEMORY_CAP = 4 << 30
_PR_SET_PDEATHSIG = 1


def import_path() -> list[str]:
    """The caller's, less the current folder, unless this very package was imported from there."""
    folders = [os.path.abspath(entry) for entry in sys.path if os.path.exists(entry or ".")]
    here = os.stat(os.curdir)
    return [f for f in folders if f == _PACKAGE_HOME or not os.path.samestat(os.stat(f), here)]


class WorkerProcess:
    """As much of `multiprocessing.Process` as pebble uses."""

    def __init__(
        self,
        target: Callable[..., object],
        name: str,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> None:
        self.name, self._call = name, (target, args, kwargs)

    def start(self) -> None:
        pickler = _CallPickler(call := io.BytesIO())
        pickler.dump(self._call)
        program, flags = sys.executable, 0
        variables = {"OPENBLAS_NUM_THREADS": "1"}  # Idle threads slow numpy's import.
        if sys.platform == "win32":
            flags = subprocess.DETACHED_PROCESS  # No window opens, and Ctrl-C is the caller's.
            if sys.prefix != sys.base_prefix:  # Ending a launcher need not end its child.
                program, variables["__PYVENV_LAUNCHER__"] = vars(sys)["_base_executable"], program
        self._process = subprocess.Popen(  # noqa: S603 - this module, in this interpreter
            [program, "-c", _BOOTSTRAP, *import_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=pickler.descriptors,
            cwd=os.path.abspath(os.sep),  # So that no core dump lands in a logdir.
            env={**os.environ, **variables},
            creationflags=flags,
        )
        self.pid = self._process.pid
        if sys.platform == "win32":
            from tb_multiformat.reading.workers.windows import end_with_this_process

            end_with_this_process(self.pid)
        if self._process.stdin:
            with contextlib.suppress(BrokenPipeError):  # The pool will find that it has died.
                self._process.stdin.write(call.getvalue())

    @property
    def exitcode(self) -> int | None:
        return self._process.poll()

    def is_alive(self) -> bool:
        return self.exitcode is None

    def terminate(self) -> None:
        self._process.terminate()

    def join(self, timeout: float | None = None) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)

    def __del__(self) -> None:
        if (process := getattr(self, "_process", None)) and process.stdin:
            process.stdin.close()


class _CallPickler(ForkingPickler):
    """Notes the pipes among a worker's arguments, so that the worker can inherit them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.descriptors: list[int] = []

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Connection):
            return NotImplemented
        self.descriptors.append(value.fileno())
        return Connection, (value.fileno(), value.readable, value.writable)


class _LocalLock:
    """A pool of one worker shares no pipe, so it needs no semaphore, nor a process to track one."""

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        return True

    def release(self) -> None:
        pass


class SingleWorkerContext:
    """The multiprocessing context of a pool that has one worker, and ends when that does."""

    Process = WorkerProcess
    Pipe = staticmethod(multiprocessing.Pipe)
    RLock = _LocalLock


def main() -> None:
    target, args, kwargs = pickle.load(sys.stdin.buffer)  # noqa: S301 - from our parent
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if sys.platform != "win32":  # There, a pending read of standard input deadlocks NumPy's import.
        threading.Thread(target=_exit_when_input_ends, daemon=True).start()
    if sys.platform == "linux":
        # The kernel ends it even while it is stuck in native code, where that thread cannot run.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        _cap_memory()
    with contextlib.suppress(SystemExit):
        target(*args, **kwargs)
    os._exit(0)


def _exit_when_input_ends() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _cap_memory() -> None:
    """Half of the machine's. Should memory run out sooner, the kernel picks the worker."""
    import resource

    cap = max(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2, _LEAST_MEMORY_CAP)
    with contextlib.suppress(ValueError):  # A lower cap is in force already.
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
