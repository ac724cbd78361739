"""The numbers behind a figure, and the files that `plot` writes."""

import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tb_multiformat.model.series import Series
from tb_multiformat.reports.charts import PALETTE
from tb_multiformat.reports.conditions import Condition
from tb_multiformat.reports.curves import smoothed
from tb_multiformat.reports.figure import Look, draw
from tb_multiformat.reports.queries import ChartQuery, Selection
from tb_multiformat.runs import means
from tests.support.events import write_events
from tests.support.logs import write
from tests.support.study import TASKS, study_of, write_study

SEEDS = Selection(group_over=("seed",))
GRID = {"tags": ("return",), "color": ("method",), "facet": ("task",)}


def texts(svg):
    return ["".join(each.itertext()) for each in ElementTree.parse(svg).findall(".//{*}text")]


@pytest.mark.parametrize("smooth", [0, 0.8])
def test_a_line_is_the_mean_and_spread_of_its_smoothed_seeds(benchmark, smooth):
    folder, logged = benchmark
    chart = study_of(folder).chart(ChartQuery(SEEDS, **GRID, smooth=smooth, spread="sem"))
    assert ([panel.facet for panel in chart.panels], chart.legend) == ([*TASKS], ["ours", "sac"])
    curves = logged.pivot_table("return", "step", ["task", "method", "seed"])
    for panel in chart.panels:
        for line in panel.lines:
            seeds = curves[panel.facet][chart.legend[line.color]].ewm(alpha=1 - smooth).mean()
            expected = [seeds.index, seeds.mean(axis=1), seeds.sem(axis=1)]
            np.testing.assert_allclose([line.x, line.y, line.spread], expected)


def test_smoothing_passes_over_what_is_not_finite():
    values = np.random.default_rng(0).normal(size=3000)
    values[[0, 7]] = np.nan
    found = smoothed(Series.of(range(3000), values, 0), 0.99).values
    expected = pd.Series(values).ewm(alpha=0.01, ignore_na=True).mean().where(~np.isnan(values))
    np.testing.assert_allclose(found, expected)


def test_the_short_cut_for_aligned_seeds_gives_the_same_band(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(5, 9))
    curves = [Series.of(range(9), row, 0) for row in rows]
    fast = means.band_of(curves, [True] * 5)
    monkeypatch.setattr(means, "_MOST_POINTS_AT_ONCE", 0)
    full = means.band_of(curves, [True] * 5)
    np.testing.assert_allclose(
        [fast.mean.values, fast.deviation], [full.mean.values, full.deviation]
    )


def test_seeds_are_matched_by_a_rising_axis(benchmark):
    folder, logged = benchmark
    line = study_of(folder).chart(ChartQuery(SEEDS, **GRID, x="tokens")).panels[0].lines[0]
    seeds = logged.query("task == 'ant' and method == 'ours'").groupby("seed")
    expected = np.mean([np.interp(line.x, own.tokens, own["return"]) for _, own in seeds], axis=0)
    assert line.x[-1] == 6007
    np.testing.assert_allclose(line.y, expected)


def test_an_axis_that_falls_is_averaged_step_by_step(logs):
    for seed in (1, 3):
        write_events(
            logs / f"seed{seed}", {"step": [1, 2], "loss": [9, seed], "acc": [0, 2 * seed]}
        )
    (line,) = study_of(logs).chart(ChartQuery(SEEDS, ("acc",), x="loss")).panels[0].lines
    assert (line.x.tolist(), line.y.tolist()) == ([9, 2], [0, 4])


def test_time_and_epochs_as_the_axis(logs):
    rows = "".join(f"{s},{s // 2},{1_700_000_000 + 30 * s},{9 - s}\n" for s in range(1, 7))
    write(logs, {"a/metrics.csv": "step,epoch,timestamp,loss\n" + rows})
    for x, expected in {"time": [0, 30, 60, 90, 120, 150], "epoch": [0, 1, 1, 2, 2, 3]}.items():
        (panel,) = study_of(logs).chart(ChartQuery(tags=("loss",), x=x)).panels
        assert (panel.axis, panel.lines[0].x.tolist()) == (x, expected)


def test_steps_and_epochs_share_no_panel(logs):
    write(logs, {"a.csv": "step,loss\n10,2\n20,1\n", "b.csv": "epoch,loss\n1,3\n2,1\n"})
    assert [panel.axis for panel in study_of(logs).chart(ChartQuery()).panels] == ["epoch", "step"]


def test_an_hparam_as_the_axis(benchmark):
    folder, logged = benchmark
    chart = study_of(folder).chart(ChartQuery(SEEDS, ("return",), x="lr"))
    assert chart.legend == ["ours", "sac"]
    expected = logged.query("step == 2000 and method == 'sac'").groupby("lr")["return"].mean()
    line = chart.panels[0].lines[1]
    np.testing.assert_allclose([line.x, line.y], [expected.index, expected])


def test_seeds_say_how_they_ended(logs):
    write_study(logs)
    lines = study_of(logs).chart(ChartQuery(SEEDS, ("loss",), seeds=True)).panels[0].lines
    ended = {seed.run: seed.state for line in lines for seed in line.seeds}
    unfinished = {run: state for run, state in ended.items() if state != "finished"}
    assert unfinished == {"lr0.001_s2": "stopped", "lr0.1_s1": "diverged", "lr0.1_s3": "diverged"}


def test_a_group_without_a_mean_shows_its_seeds(logs):
    write_events(logs / "seed1", {"step": [1, 2], "loss": [2, 1], "acc": [1, 2]})
    write_events(logs / "seed2", {"step": [1, 2], "loss": [2, 1]})
    chart = study_of(logs).chart(ChartQuery(SEEDS, ("acc",)))
    (line,) = chart.panels[0].lines
    assert (len(line.y), [seed.run for seed in line.seeds]) == (0, ["seed1"])
    assert "no mean" in chart.notes[0]


def test_a_method_keeps_its_colour_in_a_panel_that_lacks_another(benchmark):
    study = study_of(benchmark[0])
    ours = Selection(where=(Condition.parse("method=ours"),), group_over=("seed",))
    hidden = tuple(line.label for line in study.chart(ChartQuery(ours, **GRID)).panels[0].lines)
    figure = draw(study.chart(ChartQuery(SEEDS, **GRID, hidden=hidden)), Look(), lambda *_: None)
    colors = [[line.get_color() for line in axes.lines] for axes in figure.axes]
    assert colors == [[PALETTE[1]]] + [[*PALETTE[:2]]] * 3
    assert len(figure.legends) == 1


def test_each_kind_of_file(benchmark, run, tmp_path):
    for name in ("a.svg", "new/a.pdf", "a.PNG"):
        options = "--tag return --color method --facet task --x step --size 4 3 --seeds --log-y"
        assert run("plot", benchmark[0], *options.split(), "-o", tmp_path / name)[::2] == (0, "")
    words = texts(tmp_path / "a.svg")
    assert [words.count(each) for each in ("ours", "sac", *TASKS)] == [1] * 6
    assert b"/FontFile2" in (tmp_path / "new/a.pdf").read_bytes()
    assert Image.open(tmp_path / "a.PNG").size == (800, 600)


def test_with_no_options_nothing_is_overwritten_or_put_in_the_logdir(logs, run, monkeypatch):
    write(logs, {"runs/a.csv": "step,loss\n1,2\n2,1\n", "figure.pdf": "mine"})
    monkeypatch.chdir(logs)
    assert run("plot", "runs") == (0, "Wrote figure-2.pdf.\n", "")
    assert (logs / "figure.pdf").read_text() == "mine"
    assert "name a file with -o" in run("plot", ".")[2]


def test_names_stay_text(logs, run, tmp_path):
    names = ["_first", r"$\bad$", "a<b>&"]
    for at, name in enumerate(names):
        write_events(logs / str(at), {"step": [1, 2], "loss": [2, at]}, {"method": name})
    assert run("plot", logs, "-o", tmp_path / "a.svg")[0] == 0
    assert set(names) <= set(texts(tmp_path / "a.svg"))


def test_final_scores_are_dots_beside_their_names(logs, run, tmp_path):
    for at, model in enumerate(["mlp", "mlp", "tree", "tree"]):
        config, scores = f"model: {model}\nseed: {at % 2}\n", f'{{"test_acc": 0.{at + 5}}}'
        write(logs / f"job{at}", {"config.yaml": config, "results.json": scores})
    (panel,) = study_of(logs).chart(ChartQuery(SEEDS)).panels
    assert (panel.axis, [line.y.item() for line in panel.lines]) == (
        "",
        pytest.approx([0.55, 0.75]),
    )
    assert run("plot", logs, "-o", tmp_path / "a.svg")[0] == 0
    assert {"mlp", "tree", "test_acc"} <= set(texts(tmp_path / "a.svg"))


def test_without_matplotlib_the_install_command_is_named(logs, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    code, _, complaints = run("plot", logs, "-o", logs / "a.pdf")
    assert (code, complaints.count("\n")) == (2, 1)
    assert 'pip install "tb-multiformat[plot]"' in complaints


def test_the_main_metrics_leave_no_run_out(logs):
    for name, tag in {"a": "reward", "b": "reward", "c": "solved"}.items():
        write_events(logs / name, {"step": [1, 2], tag: [0, 1], "lr": [2, 1]})
    assert study_of(logs).main_metrics == ["reward", "solved"]
