"""Simulated studies are read right, and the simulator's truth and judge can be trusted."""

import re

import pytest

from tb_multiformat import read_scalars
from tools.simulate import ways
from tools.simulate.__main__ import main
from tools.simulate.judge import judge
from tools.simulate.script import FILES, Script


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("seed", range(20, 50))
def test_a_study_is_right_and_clean(seed, wide, tmp_path):
    assert judge(Script(seed, wide=wide), tmp_path) == []


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (r'"loss": [\d.]+', '"loss": 0.5', "wrong: job1's training loss is no curve"),
        (r'("step": \d+)', r"\g<1>0", "wrong: job1's training loss is at"),
        ('"val_acc"', '"best_acc"', "wrong: job1's validation acc is called 'best_acc'"),
        ('"loss"', '"nll"', "wrong: job1's training loss is 'nll', and 'loss' in job0"),
        (r'"loss": ([\d.]+)', r'\g<0>, "kl": 1\1', "clutter: other tags: ['kl']"),
    ],
)
def test_the_judge_finds_a_fault(tmp_path, old, new, fault):
    class Altered(Script):
        def pieces(self, *given, seed):
            pieces = super().pieces(*given, seed=seed)
            return [re.sub(old, new, piece) for piece in pieces] if seed == 1 else pieces

    faults = judge(Altered(0, form="jsonl", names="plain", trouble="none"), tmp_path)
    assert any(f"{kind}: {what}".startswith(fault) for kind, what in faults), faults


def test_each_wide_way_is_drawn_and_prints_its_true_values_in_order():
    drawn = set()
    for seed in range(600):
        script = Script(seed, wide=True)
        drawn |= script.factors.items()
        _, (launch,) = script.job()
        text = "".join(script.pieces([launch]))
        numbers = map(float, re.findall(r"\d+\.\d+(?:e[-+]\d+)?", text))
        assert all(v in numbers for r in launch.records for v in r.values.values()), seed
    pools = {**ways.WIDE, "form": ways.WIDE_FORMS, "counter": ways.COUNTERS}
    assert drawn == {(factor, way) for factor, pool in pools.items() for way in pool}


@pytest.mark.parametrize("fmt", FILES)
def test_the_same_records_are_written_in_each_format_and_cut_between_records(fmt, tmp_path):
    script = Script(1, form="first", counter="iter", names="plain", noise="none", prefix="none")
    launches, _ = script.job()
    losses = [[r.step, r.values["loss"]] for r in launches[0].records if r.is_training]
    path = script.write(tmp_path, launches, fmt)
    assert read_scalars(tmp_path, tags="loss")[["step", "value"]].values.tolist() == losses
    pieces = script.pieces(launches, fmt)
    assert "".join(pieces).encode() == path.read_bytes()
    assert len(pieces) == len(launches[0].records) + (fmt != "jsonl")


def test_the_command_fails_below_its_bound(capsys):
    chosen = ["--studies=40", "--only=form=csv"]
    assert main(chosen) == 0
    assert re.search(r"of (\d+) studies, \1 are right and \1 also clean", capsys.readouterr().out)
    assert main([*chosen, "--at-least=1.1"]) == 1
