"""Curves in steps and curves in epochs are converted or kept apart, in every view."""

import re

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.data.provider import RunTagFilter
from tensorboard.plugins.custom_scalar import layout_pb2, metadata

from tb_multiformat.bridge.events.multiplexer import new_multiplexer
from tb_multiformat.bridge.provider.store_provider import StoreProvider
from tb_multiformat.model.run import Run
from tb_multiformat.model.series import Series
from tb_multiformat.plugins import Format
from tb_multiformat.reading import registry
from tb_multiformat.reports.queries import Selection, TableQuery
from tb_multiformat.reports.study import Study
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Store
from tests.support.logs import write


def curve(unit, points):
    return Series(np.array([*points]), np.array([*points.values()], float), 0.0, unit=unit)


LOSS = {"loss": curve("step", {step: 10 - step for step in range(1, 7)})}
VAL_LOSS = {"val_loss": curve("epoch", {1: 5, 2: 3, 3: 4})}
EPOCHS = {"epoch": curve("step", {step: (step + 1) // 2 for step in range(1, 7)})}
FRACTIONS = {"train/epoch": curve("step", {step: step / 2 for step in range(1, 7)})}
STEPS = {"global_step": curve("epoch", {1: 2, 2: 4, 3: 6})}
LENGTHS = {"steps": curve("epoch", {1: 2, 2: 2, 3: 2})}


def store_with(logs, runs):
    class HandMade(Format):
        name, suffixes = "hand-made", (".made",)

        def read(self, file, context):
            yield from runs

    write(logs, {"metrics.made": "x", "tb-multiformat.toml": 'group_over = ["seed"]'})
    plugins = registry.installed().with_plugin(HandMade())
    store = Store([(None, str(logs))], StoreOptions(), plugins=plugins, warns=False)
    store.load()
    return store


def provider_of(store):
    return StoreProvider(store, MultiplexerDataProvider(new_multiplexer({}), ""))


def charts(data):
    """`{title: {(run, tag): steps}}`, asked for as the Custom Scalars plugin does."""
    tensors = data.read_tensors(experiment_id="", plugin_name="custom_scalars")
    [tags] = tensors.values()
    layout = layout_pb2.Layout.FromString(tags[metadata.CONFIG_SUMMARY_TAG][0].numpy.item())
    request, found = {"experiment_id": "", "plugin_name": "scalars"}, {}
    for run in (run.run_name for run in data.list_runs(experiment_id="")):
        for tag in data.list_scalars(**request, run_tag_filter=RunTagFilter([run])).get(run, ()):
            asked = RunTagFilter([run], [tag])
            points = data.read_scalars(**request, run_tag_filter=asked, downsample=99)[run][tag]
            for chart in layout.category[-1].chart:
                if any(re.match(pattern, tag) for pattern in chart.multiline.tag):
                    found.setdefault(chart.title, {})[run, tag] = [each.step for each in points]
    return found


def table_of(store, group_over=(), **options):
    query = TableQuery(Selection(group_over=tuple(group_over)), **options)
    return Study(store.snapshot.runs, store.snapshot).summary(query)


@pytest.mark.parametrize("counter", [EPOCHS, FRACTIONS, STEPS])
def test_a_counter_puts_validation_at_the_steps_of_training(logs, counter):
    store = store_with(logs, [Run("a", LOSS | VAL_LOSS | counter)])
    data = provider_of(store)
    steps = {("a", "loss (by step)"): [1, 2, 3, 4, 5, 6], ("a", "val_loss (by step)"): [2, 4, 6]}
    assert charts(data) == {"loss (by step)": steps}
    assert {*data.list_scalars(experiment_id="", plugin_name="scalars")["a"]} == {
        *LOSS,
        *VAL_LOSS,
        *counter,
    }
    columns = ["best_step", "loss.at_best", "val_loss.at_best"]
    assert table_of(store, at_best="val_loss").loc[0, columns].tolist() == [2, 6, 3]
    assert table_of(store, at_best="loss").loc[0, columns].tolist() == [6, 4, 4]


@pytest.mark.parametrize("counter", [{}, LENGTHS])
def test_without_a_counter_the_units_stay_apart(logs, counter):
    store = store_with(logs, [Run("a", LOSS | VAL_LOSS | counter)])
    assert charts(provider_of(store)) == {
        "loss (by step)": {("a", "loss (by step)"): [1, 2, 3, 4, 5, 6]},
        "loss (by epoch)": {("a", "val_loss (by epoch)"): [1, 2, 3]},
    }
    row = table_of(store, at_best="val_loss").loc[0]
    assert (row["val_loss.at_best"], pd.isna(row["loss.at_best"])) == (3, True)


def test_the_counter_of_the_run_train_converts_the_run_val(logs):
    runs = [Run("a/train", LOSS | EPOCHS), Run("a/val", {"loss": VAL_LOSS["val_loss"]})]
    store = store_with(logs, runs)
    assert charts(provider_of(store))["loss (by step)"]["a/val", "loss (by step)"] == [2, 4, 6]
    assert table_of(store, at_best="val/loss")["loss.at_best"].tolist() == [6, 3]


def test_a_mean_run_is_converted_as_its_seeds_are(logs):
    runs = [Run(f"r{n}", LOSS | VAL_LOSS | EPOCHS, {"lr": 1, "seed": n}) for n in (1, 2)]
    [chart] = charts(provider_of(store_with(logs, runs))).values()
    assert chart["mean/all", "val_loss (by step)"] == [2, 4, 6]


def test_no_mean_mixes_units(logs):
    by_step = {"val_loss": curve("step", {1: 9, 2: 8, 3: 6})}
    runs = [Run(f"r{n}", LOSS | v, {"lr": 1, "seed": n}) for n, v in enumerate((VAL_LOSS, by_step))]
    store = store_with(logs, runs)
    request, data = {"experiment_id": "", "plugin_name": "scalars"}, provider_of(store)
    assert [*data.list_scalars(**request)["mean/all"]] == ["loss"]
    asked = RunTagFilter(["r0"], ["val_loss", "best/val_loss", "best_step/val_loss"])
    cells = data.read_last_scalars(**request, run_tag_filter=asked)
    assert cells["r0"].keys() == {"val_loss", "best/val_loss"}
    row = table_of(store, at_best="val_loss", group_over=["seed"]).loc[0]
    assert (row["val_loss.last.mean"], pd.isna(row["best_step.mean"])) == (5, True)
