"""Every view gives one answer: the dashboards, `compare`, `summarize` and `export`.

Each generated study has seeds in several forms, which finish, stop early, diverge or crash.
What its groups must come to is worked out from the numbers that were written.
"""

import json
import math
import random
from statistics import fmean
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from tb_multiformat import summarize
from tb_multiformat.cli import _command
from tests.support.events import write_events
from tests.support.logs import csv_text, jsonl_text, records, write
from tools.board import Board

STUDIES, LENGTH = range(20), 12
TAGS = ("val_loss", "success")
FORMS = {
    "whole": ("csv", "jsonl", "events", "console"),
    "early": ("csv", "jsonl", "events", "console"),
    "flat": ("csv", "jsonl", "events"),
    "nan": ("csv", "jsonl", "events"),
    "emptied": ("csv",),
    "failed": ("console",),
    "dead": ("csv", "events"),
}


class Seed(NamedTuple):
    fate: str
    curves: dict
    """Each tag's values, from step 1 on."""


def draw_seed(draw, fate):
    """In 64ths, which event files and six decimals both hold exactly."""
    length = {"early": draw.randrange(6, LENGTH), "failed": draw.randrange(6, LENGTH), "dead": 0}
    steps = range(length.get(fate, LENGTH))
    curves = {tag: [draw.randrange(1, 64) / 64 for _ in steps] for tag in TAGS}
    if fate == "flat":
        curves["success"] = [0.0] * LENGTH
    elif fate in ("nan", "emptied"):
        sound = draw.randrange(2, LENGTH)
        curves["val_loss"][sound:] = [math.nan] * (LENGTH - sound) * (fate == "nan")
    return Seed(fate, curves)


def write_seed(folder, form, hparams, seed):
    length = len(seed.curves["success"])
    padded = {tag: (each + [""] * length)[:length] for tag, each in seed.curves.items()}
    columns = {"step": list(range(1, length + 1)), **padded}
    config = "".join(f"{key}: {value}\n" for key, value in hparams.items())
    if form == "events":
        write_events(folder, columns, hparams)
    elif form == "console":
        line = "step {step} val_loss {val_loss:.6f} success {success:.6f}\n"
        ending = "Traceback (most recent call last):\n" if seed.fate == "failed" else ""
        lines = "".join(line.format(**row) for row in records(columns))
        write(folder, {"train.log": config + lines + ending})
    else:
        text = csv_text(columns) if form == "csv" else jsonl_text(records(columns))
        write(folder, {f"metrics.{form}": text, "config.yaml": config})


def write_study(folder, number):
    """Gives the seeds of each rate. The first of them always runs to the end."""
    draw, groups = random.Random(number), {}
    write(folder, {"tb-multiformat.toml": 'group_over = ["seed"]'})
    for rate in (0.5, 0.25, 0.125)[: draw.randint(2, 3)]:
        fates = ["whole", *draw.choices([*FORMS, "whole", "early"], k=draw.randint(1, 3))]
        groups[rate] = [draw_seed(draw, fate) for fate in fates]
        for at, seed in enumerate(groups[rate]):
            job = folder / f"job{len(groups)}{at}"
            form = draw.choice(FORMS[seed.fate][: None if at else 2])
            write_seed(job, form, {"lr": rate, "seed": at}, seed)
    return groups


def expected_row(seeds):
    fates = {seed.fate for seed in seeds}
    row = {"runs": len(seeds), "finished": sum(s.fate in ("whole", "flat") for s in seeds)}
    for tag in TAGS:
        spoiling = {"dead", "failed"} | ({"nan", "emptied"} if tag == "val_loss" else set())
        row[tag] = None if fates & spoiling else fmean(s.curves[tag][-1] for s in seeds)
    bests = (min(filter(math.isfinite, seed.curves["val_loss"])) for seed in seeds)
    return row | {"best": None if "dead" in fates else fmean(bests)}


def expected_curve(seeds, tag):
    curves = [[*filter(math.isfinite, seed.curves[tag])] for seed in seeds]
    end = min(len(c) for c, seed in zip(curves, seeds, strict=True) if seed.fate != "early")
    return {at + 1: fmean(c[min(at, len(c) - 1)] for c in curves) for at in range(end)}


def number(value):
    return None if value is None or math.isnan(float(value)) else value


def table_rows(rows):
    return {
        row["hparams.lr"]: {
            **{key: row[key] for key in ("runs", "finished")},
            **{tag: number(row[f"{tag}.last.mean"]) for tag in TAGS},
            "best": number(row["val_loss.min.mean"]),
        }
        for row in rows
    }


def summarized(logdir, prefix=""):
    rows = summarize(logdir, group_over="seed").to_dict("records")
    return table_rows(row for row in rows if row["group"].startswith(prefix))


def rows_of(board):
    return board.session_groups().get("sessionGroups", [])


def dashboard_rows(board, entry):
    rows = {}
    for row in rows_of(board):
        if row["sessions"][0]["name"].startswith(f"{entry}/"):
            cells = {each["name"]["tag"]: each["value"] for each in row["metricValues"]}
            rows[row["hparams"]["lr"]] = {
                "runs": len(row["sessions"]),
                "finished": int(row["name"].partition(" of ")[0].rpartition("(")[2]),
                **{tag: cells.get(tag) for tag in TAGS},
                "best": cells.get("best/val_loss"),
            }
    return rows


def run_command(*arguments):
    result = CliRunner().invoke(_command, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    top = tmp_path_factory.mktemp("studies")
    return {f"s{n}": (top / f"s{n}", write_study(top / f"s{n}", n)) for n in STUDIES}


@pytest.fixture(scope="module")
def board(studies):
    spec = ",".join(f"{name}:{folder}" for name, (folder, _) in studies.items())
    seeds = sum(len(each) for _, groups in studies.values() for each in groups.values())
    with Board(f"--logdir_spec={spec}") as board:
        board.expect(lambda: sum(len(row["sessions"]) for row in rows_of(board)), seeds)
        yield board


@pytest.mark.parametrize("entry", [f"s{n}" for n in STUDIES])
def test_every_view_has_the_same_groups_and_values(studies, board, entry, tmp_path):
    folder, groups = studies[entry]
    expected = {rate: pytest.approx(expected_row(seeds)) for rate, seeds in groups.items()}
    assert summarized(folder) == expected
    printed = run_command("compare", folder, "--group-over", "seed", "--json")
    assert table_rows(json.loads(printed)) == expected
    board.expect(lambda: dashboard_rows(board, entry), expected)
    for rate, seeds in groups.items():
        run = f"{entry}/mean/lr={rate}"
        for tag in TAGS:
            shown = board.series(run, tag) if run in board.tags() else []
            finite = {step: value for step, value in shown if math.isfinite(value)}
            assert finite == pytest.approx(expected_curve(seeds, tag))
    run_command("export", folder, "--to", tmp_path / "out")
    exported = summarized(tmp_path / "out")
    assert exported.keys() == expected.keys()
    for rate, seeds in groups.items():
        if all(seed.fate != "emptied" for seed in seeds):  # Event files have no empty cells.
            assert exported[rate] == expected[rate]


def test_several_logdirs_have_the_groups_that_each_has_alone(studies):
    some = {name: studies[name][0] for name in ("s1", "s2")}
    for name, folder in some.items():
        assert summarized(some, f"{name}/") == summarized(folder)


def test_the_studies_have_every_fate(studies):
    groups = [seeds for _, each in studies.values() for seeds in each.values()]
    assert {seed.fate for seeds in groups for seed in seeds} == FORMS.keys()
