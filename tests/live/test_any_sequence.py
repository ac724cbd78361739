"""Whatever happens to a logdir, in whatever order, the live view equals a fresh read."""

import json
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tb_multiformat.reading import lines
from tests.support.logs import (
    append,
    csv_text,
    everything,
    jsonl_text,
    points,
    records,
    save,
    store_of,
    write,
)

LINE_LOGS = st.sampled_from(["a/log.csv", "a/metrics.jsonl", "b/c/log.csv"])
DOCUMENTS = st.sampled_from(["d/log.json", "b/log.parquet", "e/log.h5"])
FOLDERS = st.sampled_from(["a", "b", "d"])
VALUES = st.sampled_from([0.5, 0.25, -3.0, 7.0, float("nan")])


class Logdir(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.logs = Path(self.scratch.name, "logs")
        self.step = 0
        # Logs of a few lines take the paths of large ones, and every last line is a quiet one.
        self.patches = [
            mock.patch.multiple(lines, HEAD_BYTES=40, FOLLOWED_FROM_BYTES=40),
            mock.patch("tb_multiformat.reading.source.QUIET_SECONDS", 0),
        ]
        for patch in self.patches:
            patch.start()

    def teardown(self):
        for patch in self.patches:
            patch.stop()
        self.scratch.cleanup()

    @initialize(capacity=st.sampled_from([None, 2]))
    def start(self, capacity):
        self.capacity = capacity
        self.live = store_of(self.logs, capacity=capacity, patience=600)

    def text(self, name, values, columns=("x",)):
        steps = range(self.step, self.step + len(values))
        self.step += len(values)
        table = {"step": steps, **dict.fromkeys(columns, values)}
        return csv_text(table) if name.endswith(".csv") else jsonl_text(records(table))

    def read(self, name):
        return (self.logs / name).read_text() if (self.logs / name).exists() else ""

    def put(self, name, content):
        write(self.logs, {name: content}, finished=False)

    @rule(name=LINE_LOGS, values=st.lists(VALUES, min_size=1, max_size=9), cut=st.integers(0, 12))
    def append_rows_in_two_pieces(self, name, values, cut):
        text = self.text(name, values)
        if not self.read(name):
            self.put(name, "")
        elif name.endswith(".csv"):
            text = text.partition("\n")[2]
        append(self.logs / name, text[:-cut])
        self.equals_a_fresh_read()
        append(self.logs / name, text[-cut:])

    @rule(back=st.integers(1, 12))
    def resume(self, back):
        self.step = max(0, self.step - back)

    @rule(name=LINE_LOGS, values=st.lists(VALUES, max_size=12))
    def rewrite_with_new_columns(self, name, values):
        self.put(name, self.text(name, values, ("w", "x")))

    @rule(name=LINE_LOGS, kept=st.floats(0, 1))
    def truncate(self, name, kept):
        self.put(name, self.read(name)[: int(len(self.read(name)) * kept)])

    @rule(name=LINE_LOGS)
    def same_size_new_content(self, name):
        self.put(name, self.read(name).replace("0.5", "0.6", 1))

    @rule(name=LINE_LOGS, values=st.lists(VALUES, max_size=20))
    def rsync(self, name, values):
        self.put(".incoming", self.text(name, values))
        (self.logs / name).parent.mkdir(parents=True, exist_ok=True)
        (self.logs / ".incoming").replace(self.logs / name)

    @rule(name=LINE_LOGS, junk=st.sampled_from(["\0\0\0\0", "1,2,3,4,5\n", "oops\n", "\n"]))
    def crash(self, name, junk):
        if self.read(name):
            append(self.logs / name, junk)

    @rule(name=DOCUMENTS, values=st.lists(VALUES, min_size=1, max_size=9))
    def save_a_document_slowly(self, name, values):
        before, draft = points(self.live.snapshot), Path(self.scratch.name, name)
        save(draft, {"step": list(range(len(values))), "x": values})
        self.put(name, draft.read_bytes()[:20])
        assert points(self.live.reload()) == before
        self.put(name, draft.read_bytes())

    @rule(folder=FOLDERS, lr=st.integers(1, 3))
    def hparams_arrive(self, folder, lr):
        self.put(f"{folder}/config.json", json.dumps({"lr": lr}))

    @rule(code=st.sampled_from(["", "0", "1"]))
    def a_status_arrives(self, code):
        self.put("a/.guild/opref", "script:. '' '' train.py")
        self.put("a/.guild/attrs/exit_status", code)

    @rule(old=FOLDERS, new=FOLDERS)
    def rename_or_delete(self, old, new):
        shutil.rmtree(self.logs / new, ignore_errors=True)
        if (self.logs / old).exists():
            (self.logs / old).rename(self.logs / new)

    @rule()
    def go_away_and_come_back(self):
        if self.logs.exists():
            before, away = everything(self.live.snapshot), self.logs.rename(f"{self.logs}-away")
            assert everything(self.live.reload()) == before
            away.rename(self.logs)

    @invariant()
    def equals_a_fresh_read(self):
        fresh = store_of(self.logs, capacity=self.capacity).reload()
        live = self.live.reload()
        if not any(notice.kind == "unreadable" for notice in fresh.notices):
            assert everything(live) == everything(fresh)  # Else the last good data is on show.
        assert live.notices == fresh.notices


TestLogdir = Logdir.TestCase
TestLogdir.settings = settings(
    max_examples=35, stateful_step_count=30, deadline=None, derandomize=True, database=None
)
