"""Files that are read together give what each gives alone."""

import json
import random
from dataclasses import fields

import pytest

from tb_multiformat.files.local import LocalDisk
from tb_multiformat.model.options import ReadOptions
from tb_multiformat.reading import batches, registry
from tb_multiformat.reading.parsed import ReadRequest
from tb_multiformat.reading.read import read_file

HEADERS = [
    ["step", "loss", "lr"],
    ["loss", "step", "lr"],
    ["epoch", "step", "val_loss", "seed"],
    ["step", "label", "prediction"],
    ["step", "time", "loss"],
    ["x", "y"],
]
FAULTS = [
    lambda lines: lines[:1],
    lambda lines: lines[:2],
    lambda lines: [*lines, *lines[1:3]],
    lambda lines: [*lines, *lines],
    lambda lines: [*lines[:3], "\n", *lines[3:]],
    lambda lines: [*lines[:-1], lines[-1].rstrip()],
    lambda lines: [*lines[:-1], lines[-1][:3] + "\n"],
    lambda lines: [*lines, "# done\n"],
    lambda lines: [*lines[:3], '"\n', *lines[3:]],
    lambda lines: ["\ufeff" + lines[0], *lines[1:]],
    lambda lines: ['#{"lr": 7}\n', *lines],
    lambda lines: [line.replace("\n", "\r\n") for line in lines],
    lambda lines: [line.replace("loss", "acc") for line in lines],
]
CELLS = [float("nan"), float("inf"), None, "oops", True, 0.5, -1]


def log(rng, header, suffix, odds):
    count, constant = rng.randint(3, 30), rng.choice([None, 0.1, 3])
    rows = [
        {n: 5 * at if n in ("step", "epoch") else constant or rng.random() for n in header}
        for at in range(count)
    ]
    if rng.random() < odds:
        rng.choice(rows)[rng.choice(header)] = rng.choice(CELLS)
    if rng.random() < odds / 3:
        rows = [dict(reversed(row.items())) for row in rows]
    if suffix == "jsonl":
        lines = [json.dumps(row) + "\n" for row in rows]
    else:
        cells = [rows[0], *(row.values() for row in rows)]
        lines = [",".join("" if c is None else str(c) for c in row) + "\n" for row in cells]
    return rng.choice(FAULTS)(lines) if rng.random() < odds else lines


def request_for(file, options, capacity=None):
    disk, path = LocalDisk(), file.as_posix()
    candidates = registry.installed().candidates(path)
    return ReadRequest(disk, path, disk.stamp(path), options, capacity, candidates=candidates)


def requests_for(folder, suffix, texts, options, capacity=None):
    files = [folder / f"{number}.{suffix}" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_bytes("".join(text).encode())
    return [request_for(file, options, capacity) for file in files]


def described(answer):
    def all_of(thing, **instead):
        return {each.name: getattr(thing, each.name) for each in fields(thing)} | instead

    def series(each):
        return all_of(each, steps=each.steps.dtype, values=[*each.points()])

    runs = [all_of(r, series={t: series(s) for t, s in r.series.items()}) for r in answer.runs]
    return repr(all_of(answer, runs=runs))


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("seed", range(18))
def test_a_batch_gives_what_its_files_give_alone(tmp_path, monkeypatch, suffix, seed):
    monkeypatch.setattr(batches, "_BLOCK_BYTES", 12_000)
    rng, header = random.Random(seed), HEADERS[seed % len(HEADERS)]
    options = ReadOptions(
        conventional=rng.random() < 0.7,
        stem=rng.choice(["metrics", ""]),
        fills_only=rng.random() < 0.2,
        step=rng.choice([None] * 8 + ["lr"]),
        drop=rng.choice([()] * 8 + [("lr",)]),
    )
    texts = [log(rng, header, suffix, odds=0.12) for _ in range(30)]
    requests = requests_for(tmp_path, suffix, texts, options, rng.choice([None, 10]))
    together = batches.read_files([(each, None) for each in requests])
    assert [*map(described, together)] == [described(read_file(each)) for each in requests]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("fault", FAULTS)
def test_an_odd_file_is_read_as_it_is_alone_and_most_others_together(
    tmp_path, monkeypatch, suffix, fault
):
    rng, alone = random.Random(0), []
    texts = [log(rng, HEADERS[0], suffix, odds=0) for _ in range(17)]
    texts[5] = fault(texts[5])
    requests = requests_for(tmp_path, suffix, texts, ReadOptions(conventional=True, stem="log"))
    monkeypatch.setattr(batches, "read_file", lambda *a: alone.append(a) or read_file(*a))
    together = batches.read_files([(each, None) for each in requests])
    assert [*map(described, together)] == [described(read_file(each)) for each in requests]
    assert len(alone) <= 5
