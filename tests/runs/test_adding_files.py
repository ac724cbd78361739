"""Adding a file removes nothing: a job's metric stays on show, from its best record."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pytest

from tb_multiformat import read_scalars
from tests.support.events import as_file, point
from tests.support.logs import csv_text, everything, jsonl_text, read, records, store_of, write

NAMES = {
    "loss": ["loss", "train/loss", "train_loss"],
    "acc": ["acc", "accuracy"],
    "val_loss": ["val_loss", "eval/loss"],
    "val_f1": ["val_f1", "valid_f1"],
}
DIGITS = 3
EXACT, PRINTED = 1e-6, 0.51 * 10**-DIGITS


@dataclass
class File:
    path: str
    content: str | bytes
    holds: list = field(default_factory=list)
    """Its job and metric, for each curve."""
    error: float = EXACT


class Study:
    """A few jobs, each with some of the records that a job may leave, and unrelated files."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.steps = [*range(10, pick.randint(8, 20) * 10, 10)]
        self.truth, self.files = {}, []
        layout = pick.choice(["folders", "flat", "slurm"])
        for job in ["vit", "mlp", "cnn"][: pick.randint(1, 3)]:
            for metric in NAMES:
                start = pick.uniform(0.2, 0.9)
                noisy = (start / (1 + s / 200) + pick.uniform(0, 0.05) for s in self.steps)
                self.truth[job, metric] = [*noisy]
            self._add_job(job, layout)
        self._add_others()
        pick.shuffle(self.files)

    def _add_job(self, job, layout):
        pick = self.random
        log, saved = {
            "folders": (f"{job}/{pick.choice(['train.log', 'logs/fit.log'])}", f"{job}/metrics"),
            "flat": (f"{job}.log", job),
            "slurm": (f"slurm-{pick.randint(1, 10**6)}.out", f"out/{job}/history"),
        }[layout]
        printed = ["loss", *pick.sample([*NAMES][1:], pick.randint(0, 3))]
        lines = (
            f"step {step} "
            + " ".join(f"{m} {self.truth[job, m][row]:.{DIGITS}f}" for m in printed)
            + "\n"
            for row, step in enumerate(self.steps)
        )
        self.files.append(File(log, "".join(lines), [(job, m) for m in printed], PRINTED))
        kept = pick.sample([*NAMES], pick.randint(1, 3))
        columns = {pick.choice(NAMES[m]): self.truth[job, m] for m in kept}
        form = pick.choice(["csv", "jsonl", "events"])
        if form == "events":
            folder = f"runs/{job}" if layout != "folders" else pick.choice([job, f"{job}/tb"])
            path, content = f"{folder}/events.out.tfevents.1.host", self._events(columns)
        else:
            table = {"step": self.steps, **columns}
            path = f"{saved}.{form}"
            content = csv_text(table) if form == "csv" else jsonl_text(records(table))
        self.files.append(File(path, content, [(job, m) for m in kept]))

    def _events(self, columns):
        pairs = ((tag, zip(self.steps, values, strict=True)) for tag, values in columns.items())
        events = [point(tag, step, value) for tag, each in pairs for step, value in each]
        for event in events:
            event.wall_time = 1.7e9
        return as_file(events)

    def _add_others(self):
        others = {
            "lr_schedule.csv": csv_text({"step": self.steps, "lr": [1 / s for s in self.steps]}),
            "summary.csv": "job,lr,final_loss\n1,0.1,0.52\n2,0.2,0.41\n3,0.3,0.33\n",
            "test_results.json": json.dumps({"loss": 0.31415, "test_acc": 0.9265}),
            "config.yaml": "lr: 0.1\n",
            "train.err": "UserWarning: this option is deprecated\n",
            "train.py": "",
        }
        folders = sorted({"", *(file.path.rpartition("/")[0] for file in self.files)})
        for name in self.random.sample(sorted(others), 3):
            self.files.append(
                File(f"{self.random.choice(folders)}/{name}".strip("/"), others[name])
            )


def curves(logs):
    by_tag = read_scalars(logs).groupby(["run", "tag"], observed=True)
    return {key: each.value.to_numpy() for key, each in by_tag}


@pytest.mark.parametrize("seed", range(50, 90))
def test_every_metric_stays_as_files_are_added_in_any_order(logs, seed):
    study, errors, store = Study(seed), {}, None
    for count, file in enumerate(study.files, 1):
        write(logs, {file.path: file.content})
        store = store or store_of(logs)
        assert everything(store.load()) == everything(read(logs))
        errors |= {key: min(file.error, errors.get(key, 1)) for key in file.holds}
        shown = [each for each in curves(logs).values() if len(each) == len(study.steps)]
        added = [each.path for each in study.files[:count]]
        for key, error in errors.items():
            assert any(np.allclose(s, study.truth[key], 0, error) for s in shown), (key, added)
    # A metric that two records of a job have shows once.
    held = Counter(key for file in study.files for key in file.holds)
    for key in (key for key, times in held.items() if times > 1):
        assert sum(np.allclose(s, study.truth[key], 0, PRINTED) for s in shown) == 1, (key, added)
