"""Sacred saves NumPy's values and Python's containers in jsonpickle's wrappers."""

import pytest

from tests.support.logs import points, read

pytestmark = pytest.mark.trackers

JOB = """
import collections, numpy as np, sacred

RESULTS = [
    np.float64(0.25),
    {"acc": np.float32(0.5), "per_class": {0: 0.75}, "note": "text"},
    collections.OrderedDict(acc=0.5),
    (0.25, np.array(0.5)),
]
experiment = sacred.Experiment("job", save_git_info=False)
experiment.observers.append(sacred.observers.FileStorageObserver("runs"))
experiment.add_config(case=0, lr=np.float64(0.125), seed=1)

@experiment.main
def main(case, _run):
    for step in np.arange(2):
        _run.log_scalar("loss", np.float32(1 / (step + 1)), step)
    return RESULTS[case]

for case in range(len(RESULTS)):
    experiment.run(config_updates={"case": case})
"""
RESULTS = [
    {"result": 0.25},
    {"result/acc": 0.5, "result/per_class/0": 0.75},
    {"result/acc": 0.5},
    {"result/0": 0.25, "result/1": 0.5},
]


def test_results_metrics_and_config_are_unwrapped(logs, run_job):
    run_job(logs, JOB)
    found = read(logs)
    for case, result in enumerate(RESULTS):
        scores = {tag: [(0, value)] for tag, value in result.items()}
        assert points(found)[f"runs/{case + 1}"] == {"loss": [(0, 1), (1, 0.5)], **scores}
        assert found.runs[f"runs/{case + 1}"].hparams == {"case": case, "lr": 0.125, "seed": 1}
