"""Filters, values, spreads and method-by-task tables, against pandas' arithmetic."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

from tb_multiformat import summarize
from tb_multiformat.reports.conditions import Condition
from tb_multiformat.reports.queries import Selection, TableQuery, command_line
from tb_multiformat.reports.spreads import spread_factor
from tests.support.events import write_events
from tests.support.study import TASKS, study_of, write_study

GRID = ("--rows", "method", "--columns", "task", "--tag", "return")


def by_seed(logged):
    return logged.pivot_table("return", "step", ["method", "task", "seed"])


def means_of(seeds):
    return seeds.groupby(["method", "task"]).agg(["mean", "std"])


@pytest.mark.parametrize(
    ("options", "statistic", "pick"),
    [
        ({}, "last", lambda curves: curves.iloc[-1]),
        ({"value": "best"}, "best", lambda curves: curves.max()),
        ({"at_step": 500}, "at_step", lambda curves: curves.loc[500]),
        ({"at_step": 525}, "at_step", lambda c: 0.75 * c.loc[500] + 0.25 * c.loc[600]),
    ],
)
def test_a_groups_value(benchmark, options, statistic, pick):
    table = summarize(benchmark[0], group_by=["method", "task"], **options)
    found = table[[f"return.{statistic}.mean", f"return.{statistic}.std"]]
    np.testing.assert_allclose(found, means_of(pick(by_seed(benchmark[1]))))


def test_the_best_of_the_mean_is_below_the_mean_of_the_best(benchmark):
    folder, logged = benchmark
    curves = logged.groupby(["method", "task", "step"])["return"].agg(["mean", "std"])
    expected = curves.loc[curves.groupby(["method", "task"])["mean"].idxmax()].reset_index()
    table = summarize(folder, group_by=["method", "task"], value="best-of-mean")
    found = table[[f"return.best_of_mean.{each}" for each in ("mean", "std", "step")]]
    np.testing.assert_allclose(found.astype(float), expected[["mean", "std", "step"]])
    assert (table["return.best_of_mean.mean"] < table["return.max.mean"]).any()


def test_a_step_that_one_seed_never_reached_has_no_mean(logs):
    write_study(logs)  # One seed of the lowest rate stops at epoch 1.
    table = summarize(logs, group_over="seed", at_step=10).set_index("hparams.lr")
    assert table["loss.at_step.mean"].notna().to_dict() == {0.001: False, 0.01: True, 0.1: True}
    for outside in (-1, 29.5):
        assert summarize(logs, at_step=outside)["loss.at_step"].isna().all()


@pytest.mark.parametrize(("count", "t"), [(2, 12.7062), (3, 4.3027), (10, 2.2622), (1001, 1.9623)])
def test_the_interval_is_students(count, t):
    assert spread_factor("ci95", count) * count**0.5 == pytest.approx(t, abs=1e-4)


@pytest.mark.parametrize(
    ("where", "tasks"),
    [
        ("lr<0.05", "hopper walker"),
        ("lr <= 5e-2", "cheetah hopper walker"),
        ("lr==1e-1", "ant"),
        ("task=ant,*er", "ant hopper walker"),
        ("task != 'ant'", "cheetah hopper walker"),
        (["hparams.lr>0.03", "task!=ant"], "cheetah hopper"),
    ],
)
def test_where(benchmark, where, tasks):
    assert sorted(set(summarize(benchmark[0], where=where)["hparams.task"])) == tasks.split()


def test_a_filter_on_seeds_leaves_a_whole_mean_of_the_rest(benchmark):
    folder, logged = benchmark
    table = summarize(folder, group_by=["method", "task"], where="seed<2", spread="sem")
    lasts = by_seed(logged[logged.seed < 2]).iloc[-1].groupby(["method", "task"])
    np.testing.assert_allclose(table["return.last.sem"], lasts.sem())


def test_methods_by_tasks(benchmark, run):
    folder, logged = benchmark
    means = means_of(by_seed(logged).iloc[-1])["mean"].unstack()
    across = ["mean", "median", "iqm"]
    table = summarize(folder, tags="return", rows="method", columns="task", across=across)
    np.testing.assert_allclose(table[[f"{task}.mean" for task in TASKS]], means)
    middle = np.sort(means)[:, 1:3].mean(axis=1)
    np.testing.assert_allclose(table[across].T, [means.mean(axis=1), middle, middle])
    written = pd.read_csv(io.StringIO(run("compare", folder, *GRID, "--csv")[1]))
    pd.testing.assert_frame_equal(written, table.drop(columns=across), check_dtype=False)

    _, text, complaints = run("compare", folder, *GRID, "--markdown", "--digits", "1")
    head, _, ours, sac = (line[2:-2].split(" | ") for line in text.splitlines())
    assert (head, complaints) == (["method", *TASKS], "")
    assert [cell.startswith("**") for cell in ours] == [False, False, True, True, True]
    assert sac[1] == f"**{means.ant.sac:.1f} ± {table['ant.std'][1]:.1f}**"
    turned = run("compare", folder, *GRID, "--markdown", "--digits", "1", "--transpose")[1]
    assert turned.splitlines()[2] == f"| ant | {ours[1]} | {sac[1]} |"


def test_a_method_that_lacks_a_task_has_no_average(logs):
    for at, (method, task) in enumerate([("a", "x"), ("a", "y"), ("b", "x")]):
        hparams = {"method": method, "task": task}
        write_events(logs / f"{at}/train", {"step": [1], "loss": [9]})
        write_events(logs / f"{at}/val", {"step": [1], "loss": [at]})
        write_events(logs / str(at), hparams=hparams)
    table = summarize(logs, tags="val/loss", rows="method", columns="task", across="mean")
    np.testing.assert_equal(table[["x.mean", "mean"]].to_numpy(), [[0, 0.5], [2, np.nan]])


def test_averaging_over_settings_is_said(benchmark, run):
    code, text, complaints = run("compare", benchmark[0], "--group-by", "method")
    assert (code, text.count("12 of 12")) == (0, 2)
    assert complaints == "tb-multiformat: runs that differ in 'lr', 'task' are averaged together\n"


@pytest.mark.parametrize("options", [(), ("--group-over", "seed"), GRID, (*GRID, "--csv")])
def test_a_filter_that_leaves_nothing_is_said(benchmark, run, options):
    code, _, complaints = run("compare", benchmark[0], "--where", "lr>9", *options)
    assert (code, complaints) == (0, "tb-multiformat: no run passes lr>9\n")


def test_hparams_and_digits(benchmark, run):
    head, first, *_ = run("compare", benchmark[0], "--hparams", "lr", "--digits", "2")[1].split(
        "\n"
    )
    assert [each for each in head.split() if each.startswith("hparams.")] == ["hparams.lr"]
    assert first.split()[1] == f"{benchmark[1]['return'][20]:.2f}"


def test_a_querys_command_gives_its_table(benchmark, run):
    where = (Condition("task", "!=", ("ant", "hopper")), Condition.parse("lr<1"))
    query = TableQuery(
        Selection(("job*",), where, ("seed",)), ("return",), at_step=0, sort="return"
    )
    _, *arguments = shlex.split(command_line(query, str(benchmark[0]), "--json"))
    expected = study_of(benchmark[0]).summary(query)["return.at_step.mean"].tolist()
    assert [row["return.at_step.mean"] for row in json.loads(run(*arguments)[1])] == expected


@pytest.mark.parametrize("values", [("a,b", "c"), ("[1, 2]",), ("[1]", "[2]"), ("",), ("a=b",)])
def test_a_filter_survives_being_written(values):
    assert Condition.parse(str(Condition("k", "=", values))).values == values


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("compare --tag retrun", "the nearest is 'return'"),
        ("compare --run jbo01", "the nearest is 'job01'"),
        ("compare --group-by metod", "the nearest is 'method'"),
        ("compare --hparams tsak", "the nearest is 'task'"),
        ("compare --rows method --columns tsk", "the nearest is 'task'"),
        ("compare --rows method --columns task --sort hoper", "the nearest is 'hopper'"),
        ("compare --where lrr<1", "the nearest is 'lr'"),
        ("compare --where task=hoper", "the nearest is 'hopper'"),
        ("compare --where task<1", "'task' is no number"),
        ("compare --where lr<small", "needs one number"),
        ("compare --where lr=>1", "is no filter"),
        ("plot --where lr>9", "no run passes lr>9"),
        ("compare --columns task", "needs --rows"),
        ("compare --at-step 1 --value best", "choose one of"),
        ("compare --tag tokens --value best", "'tokens:max'"),
        ("plot --color metod", "the nearest is 'method'"),
        ("plot --x tokns", "the nearest is 'tokens'"),
        ("plot --x time", "nothing to draw"),
        ("plot --smooth 5", "from 0 to below 1"),
        ("plot -o a.jpg", ".pdf, .svg or .png"),
        ("plot --xlabel $\\nothing$", "cannot draw it"),
    ],
)
def test_a_mistake_gets_one_line(benchmark, run, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    name, *options = arguments.split()
    code, text, complaints = run(name, benchmark[0], *options)
    assert (code, text, complaints.count("\n")) == (2, "", 1)
    assert said in complaints
    assert not list(tmp_path.glob("figure*"))


def test_two_runs_for_one_cell_are_not_mixed(logs):
    for part in ("x", "y"):
        write_events(logs / "job" / part, {"step": [1], "loss": [9]})
    write_events(logs / "job", hparams={"method": "a"})
    with pytest.raises(ValueError, match="both have 'loss' for one cell"):
        summarize(logs, rows="method")
    write_events(logs / "own", {"step": [1], "loss": [1]}, {"method": "b"})
    write_events(logs / "own/x", {"step": [1], "loss": [9]})
    assert summarize(logs, rows="method", where="method=b")["loss.mean"].tolist() == [1]


def test_groups_are_named_by_what_tells_them_apart(logs):
    """Each model has a short setting that no other has."""
    models = ["boost", "forest", "linear", "mlp", "resnet", "tabnet"]
    for model, own in zip(models, "abcdef", strict=True):
        for seed in (1, 2):
            hparams = {"algorithm": model, own: 1, "seed": seed}
            write_events(logs / f"{own}{seed}", {"step": [1], "loss": [1]}, hparams)
    labels = summarize(logs, group_over="seed")["group"]
    assert labels.tolist() == [f"algorithm={model}" for model in models]


def test_an_empty_list_of_runs_does_not_mean_all(benchmark):
    with pytest.raises(ValueError, match="matches nothing"):
        summarize(benchmark[0], runs=[])
