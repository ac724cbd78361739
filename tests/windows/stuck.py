"""A caller whose worker hangs. Its arguments are a folder, how it waits, and how it is ended."""

import ctypes
import os
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path

from tb_multiformat.reading.workers import pool

PATIENCE = 600


def hang(folder):
    """With the interpreter's lock held."""
    (folder / "pid").write_text(str(os.getpid()))
    ctypes.PyDLL("kernel32").Sleep(PATIENCE * 1000)


def noted_pid(folder):
    return (folder / "pid").exists() and (folder / "pid").read_text()


def call(folder):
    pool.shared_pool().submit_within(PATIENCE, partial(hang, folder)).result()


def load(folder):
    from tb_multiformat.plugins import Format
    from tb_multiformat.reading import registry
    from tb_multiformat.reading.workers import reads
    from tb_multiformat.scan.options import StoreOptions
    from tb_multiformat.store.store import Store

    class Stuck(Format):
        name = "stuck"
        suffixes = (".stuck",)
        needs_worker = True

        def read(self, file, context):
            hang(folder)

    (folder / "metrics.stuck").write_text("x")
    reads.BASE_SECONDS, plugins = PATIENCE, registry.installed().with_plugin(Stuck())
    Store([(None, str(folder))], StoreOptions(), plugins=plugins).load()


def end(folder, ending):
    while not noted_pid(folder):
        time.sleep(0.2)
    if ending == "killed":
        os._exit(1)
    signal.raise_signal(signal.SIGINT)  # As with Ctrl-C, it is not the main thread that gets it.


if __name__ == "__main__":
    folder, waiting, ending = Path(sys.argv[1]), *sys.argv[2:]
    threading.Thread(target=end, args=(folder, ending), daemon=True).start()
    {"call": call, "load": load}[waiting](folder)
