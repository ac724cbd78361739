"""A study of three settings by four seeds, with configs as training scripts save them."""

import numpy as np
import pandas as pd
import yaml

from tb_multiformat.bridge.provider.whole_runs import read_whole_runs
from tb_multiformat.reports.study import Study
from tb_multiformat.scan.options import StoreOptions
from tests.support.logs import csv_text, write

RATES, SEEDS, EPOCHS = (0.001, 0.01, 0.1), (1, 2, 3, 4), 30
DIVERGED, CRASHED = {(0.1, 1), (0.1, 3)}, {(0.001, 2)}


def write_study(folder):
    """Gives what it logged, a row an epoch. The highest rate's survivors have the best loss."""
    random, frames = np.random.default_rng(0), []
    for rate in RATES:
        for seed in SEEDS:
            epochs = np.arange(2 if (rate, seed) in CRASHED else EPOCHS)
            loss = 2 * np.exp(-epochs * rate**0.5) + random.uniform(0, 0.3)
            loss += random.normal(0, 0.02, len(epochs))
            held_out = loss + 0.0005 * epochs**2
            if (rate, seed) in DIVERGED:
                loss[20:] = held_out[20:] = np.nan
            columns = {
                "epoch": epochs,
                "loss": loss,
                "val_loss": held_out,
                "val_acc": np.nan_to_num(1 / (1 + held_out), nan=0.1),
            }
            name = f"lr{rate}_s{seed}"
            config = {
                "lr": rate,
                "model": "gpt2",
                "train": {"seed": seed},
                "run_name": name,
                "output_dir": f"/scratch/out/{name}",
                "start_time": f"2024-03-01T10:{len(frames):02}:00",
            }
            files = {"metrics.csv": csv_text(columns), "config.yaml": yaml.safe_dump(config)}
            write(folder / name, files)
            frames.append(pd.DataFrame(columns).assign(lr=rate, seed=seed, run=name))
    return pd.concat(frames, ignore_index=True)


def spread(values):
    """By pandas' own arithmetic, in which no NaN is passed over."""
    return values.mean(skipna=False), values.std(skipna=False)


METHODS, TASKS = {"ours": 1.2, "sac": 1.0}, ("ant", "cheetah", "hopper", "walker")


def write_benchmark(folder):
    """Two methods on four tasks, with three seeds of noisy returns. Gives what it logged."""
    random, frames = np.random.default_rng(1), []
    for method, skill in METHODS.items():
        for size, task in enumerate(TASKS, 1):
            for seed in range(3):
                steps = np.arange(0, 2001, 100)
                gain = (1.5 if (method, task) == ("sac", "ant") else skill) * size**2
                columns = {
                    "step": steps,
                    "return": gain * np.minimum(steps, 1000) / 10 + random.normal(0, 5, len(steps)),
                    "tokens": steps * (seed + 1) + 7,
                }
                config = {"method": method, "task": task, "seed": seed, "lr": 0.1 / size}
                files = {"metrics.csv": csv_text(columns), "config.yaml": yaml.safe_dump(config)}
                write(folder / f"job{len(frames):02}", files)
                frames.append(pd.DataFrame(columns).assign(**config))
    return pd.concat(frames, ignore_index=True)


def study_of(folder):
    whole = read_whole_runs(str(folder), StoreOptions())
    return Study(whole.runs, whole.snapshot)
