"""Each snippet that the Sources tab offers is appended to the settings, and must keep its word."""

import json
from string import ascii_lowercase

import pytest

from tb_multiformat.reports.sources.look_up import LookUp
from tb_multiformat.reports.sources.overview import Places, alike, describe_group
from tb_multiformat.scan.options import StoreOptions
from tb_multiformat.store.store import Store
from tests.support.logs import append, points, read, store_of, wait_till_cacheable, write

SETTINGS = "tb-multiformat.toml"
LOG = "a/metrics.csv"
GOOD = "step,loss\n1,3\n2,2\n3,1\n"
LOSS = [(1, 3), (2, 2), (3, 1)]
BY_ROW = [(0, 3), (1, 2), (2, 1)]
TIMED = "step,loss,{}\n1,3,{}\n2,2,{}\n3,1,{}\n"
TRAINING = "".join(f"epoch {n} loss: {4 - n}.0 acc: 0.{n}\n" for n in (1, 2, 3))
OTHER_SETTINGS = 'mask = ["x"]\n[best]\nloss = "min"\n[[files]]\nglob = "*"\ndrop = "x"'
"""It has top-level keys, tables and no last line break, none of which may spoil a snippet."""


def entry(setting):
    return f'[[files]]\nglob = "*.csv"\n{setting}'


def seeds(*configs):
    logs = {f"r{n}/metrics.csv": GOOD + f"4,0.{n}\n" for n in range(len(configs))}
    return logs | {f"r{n}/config.json": json.dumps(each) for n, each in enumerate(configs)}


def shows(run, tag, expected):
    return lambda snapshot: points(snapshot)[run][tag] == expected


def has_runs(*names):
    return lambda snapshot: sorted(points(snapshot)) == sorted(names)


def groups_over(*keys):
    return lambda snapshot: snapshot.logdirs[0].group_over == keys


def seconds_apart(seconds):
    def check(snapshot):
        times = snapshot.runs["a"].series["loss"].times
        return times[1] - times[0] == pytest.approx(seconds, abs=3600 if seconds > 60 else 0)

    return check


DAY = 86_400
MODELS = "model,step,loss\nx,1,3\ny,2,2\nz,3,1\n"
# The notice's kind, the files that provoke it, and what each of its snippets must bring about.
CASES = [
    ("not-a-log", {"a/out.dat": "u,v\n7,3\n2,2\n5,1\n"}, [shows("a/out", "v", BY_ROW)]),
    (
        "resumed",
        {LOG: "step,loss\n1,3\n2,2\n3,1\n9,0\n4,0\n5,0\n"},
        [lambda s: points(s)["a"]["loss"][-1] == (9, 0)],
    ),
    ("shared-step", {LOG: "step,loss\n1,3\n1,2\n2,1\n"}, [shows("a", "loss", BY_ROW)]),
    ("restarted", {LOG: GOOD + "1,6\n2,5\n3,4\n"}, [has_runs("a")]),
    (
        "coarse-step",
        {LOG: "epoch,loss\n" + "".join(f"{n // 6},{n}\n" for n in range(12))},
        [shows("a", "loss", [(0, 5), (1, 11)])],
    ),
    (
        "rival-step",
        {LOG: "u,v,loss\n10,1,3\n20,2,2\n30,3,1\n40,4,1\n"},
        [lambda s: s.runs["a"].sources[0].step in "uv"],
    ),
    (
        "wrong-step",
        {LOG: GOOD, SETTINGS: entry('step = "stp"')},
        [shows("a", "loss", LOSS), shows("a", "loss", BY_ROW)],
    ),
    (
        "wrong-label",
        {LOG: MODELS, SETTINGS: entry('labels = "modl"')},
        [has_runs("a/model=x", "a/model=y", "a/model=z")],
    ),
    ("label", {LOG: MODELS}, [has_runs("a/model=x", "a/model=y", "a/model=z")]),
    ("label", {LOG: "step,arm,loss\n1,x,3\n1,y,2\n2,x,1\n2,y,1\n"}, [has_runs("a")]),
    (
        "wrong-time",
        {
            LOG: TIMED.format("at", *(1_700_000_000 + n for n in (0, 5, 9))),
            SETTINGS: entry('time = "when"'),
        },
        [seconds_apart(5), seconds_apart(0)],
    ),
    (
        "unclear-dates",
        {LOG: TIMED.format("date", "01/01/2024", "02/01/2024", "03/01/2024")},
        [seconds_apart(DAY), seconds_apart(31 * DAY), seconds_apart(0)],
    ),
    (
        "bad-time",
        {LOG: TIMED.format("date", "2024-01-01", "2024-01-02", "soon")},
        [seconds_apart(0)],
    ),
    (
        "ambiguous-comma",
        {LOG: 'step,loss\n1,"1,500"\n2,2\n'},
        [shows("a", "loss", [(1, 1.5), (2, 2)]), shows("a", "loss", [(1, 1500), (2, 2)])],
    ),
    (
        "columns-or-decimals",
        {"a/loss.csv": "0,52\n0,41\n0,33\n0,21\n"},
        [lambda s: points(s)["a/loss"]["loss"][0] == (0, 0.52)],
    ),
    ("long-row", {LOG: GOOD + "4,0,7\n5,0,8\n"}, [shows("a", "column_3", [(4, 7), (5, 8)])]),
    ("unreadable", {LOG: "step,loss\n1,3,7\n2,2,8\n3,1,9\n"}, [shows("a", "loss", LOSS)]),
    ("unreadable", {LOG: GOOD.encode("utf-16-le")}, [shows("a", "loss", LOSS)]),
    ("unreadable", {LOG: "step,coût\n1,3\n".encode("cp1252")}, [shows("a", "coût", [(1, 3)])]),
    (
        "unreadable",
        {LOG: "step,coût\n1,3\n".encode("cp1252"), SETTINGS: entry('encoding = "ascii"')},
        [shows("a", "coût", [(1, 3)])],
    ),
    (
        "not-utf8",
        {LOG: "step,loss,note\n1,3,a\n2,2,é\n3,1,b\n".encode("cp1252")},
        [shows("a", "loss", LOSS)],
    ),
    (
        "last-resort",
        {LOG: GOOD + "4,0\n", "a/train.log": TRAINING},
        [shows("a/train", "loss", LOSS)],
    ),
    (
        "data-set",
        {f"d/x/{n}.csv": "u,v\n7,3\n2,2\n" for n in range(250)},
        [lambda s: len(points(s)) == 250],
    ),
    (
        "settings",
        {LOG: GOOD, "a/mine.yaml": "lr: 0.1\nbatch_size: 8\n"},
        [lambda s: not s.runs["a"].hparams],
    ),
    (
        "several-settings",
        {
            LOG: GOOD,
            "a/mine.yaml": "lr: 0.1\nbatch_size: 8\n",
            "a/yours.yaml": "lr: 0.2\nbatch_size: 8\n",
        },
        [lambda s: s.runs["a"].hparams["lr"] == 0.1],
    ),
    (
        "foreign-media",
        {LOG: GOOD, "a/data/cat.png": "x"},
        [lambda s: "data/cat.png" in s.runs["a"].media],
    ),
    (
        "too-many-media",
        {LOG: GOOD}
        | {f"a/plots/{a}{b}.png": "x" for a in ascii_lowercase for b in ascii_lowercase},
        [lambda s: not s.runs["a"].media],
    ),
    (
        "breakdown",
        {"a/results.json": json.dumps({f"f1_class_{n}": n / 1201 for n in range(1200)})},
        [lambda snapshot: len(points(snapshot)["a"]) == 1200],
    ),
    ("could-group", seeds({"seed": 1, "lr": 1}, {"seed": 2, "lr": 1}), [groups_over("seed")]),
    (
        "no-such-seed",
        seeds({"seed": 1}, {"seed": 2}) | {SETTINGS: 'group_over = ["sed"]'},
        [groups_over("seed")],
    ),
    (
        "nothing-grouped",
        seeds({"seed": 1, "queue": "x"}, {"seed": 2, "queue": "y"})
        | {SETTINGS: 'group_over = ["seed"]'},
        [groups_over("seed", "queue")],
    ),
    (
        "could-join",
        {
            "j1/metrics.csv": GOOD,
            "j2/metrics.csv": "step,loss\n4,1\n5,1\n6,1\n",
            "j1/config.json": '{"lr": 1}',
            "j2/config.json": '{"lr": 1}',
        },
        [lambda s: len(points(s)) == 1],
    ),
]


def snippets_for(snapshot, kind):
    places = Places(snapshot)
    groups = alike((notice for notice in snapshot.notices if notice.kind == kind), places)
    assert groups, [str(notice) for notice in snapshot.notices]
    return describe_group(groups[0], places)["snippets"]


def applied(logs, snippet):
    """The logdir as it reads with the snippet. The settings are then put back."""
    assert snippet["settings_path"] == str(logs / SETTINGS)
    before = (logs / SETTINGS).read_bytes()
    append(logs / SETTINGS, snippet["toml"])
    snapshot = read(logs)
    write(logs, {SETTINGS: before})
    assert not {"bad-setting", "unmatched-glob"} & {notice.kind for notice in snapshot.notices}
    return snapshot


@pytest.mark.parametrize(("kind", "files", "promises"), CASES, ids=[case[0] for case in CASES])
def test_a_notices_snippet_does_what_it_says(logs, kind, files, promises):
    write(logs, {SETTINGS: OTHER_SETTINGS, **files})
    for snippet, promise in zip(snippets_for(read(logs), kind), promises, strict=True):
        snapshot = applied(logs, snippet)
        assert promise(snapshot), points(snapshot)
        assert kind not in {notice.kind for notice in snapshot.notices}


PROSE = "".join(f"10:00:0{n} | after {n}/3 tries the gap was {4 - n}.0mm\n" for n in (1, 2, 3))
CHOICES = [
    ("Read it as a log", {"a/out.xyz": GOOD}, shows("a/out", "loss", LOSS)),
    ("Read it as a log", {"a/.hidden.csv": GOOD}, shows("a/.hidden", "loss", LOSS)),
    ("Read it as a log", {LOG: GOOD, SETTINGS: entry("log = false")}, has_runs("a")),
    (
        "Stop excluding",
        {LOG: GOOD, "b/log.csv": GOOD, SETTINGS: 'exclude = ["a/", "b/"]'},
        has_runs("a"),
    ),
    ("Include it", {LOG: GOOD, "b/log.csv": GOOD, SETTINGS: 'include = "b/"'}, has_runs("a", "b")),
    ("Use 'n' as the step", {LOG: "step,n,loss\n7,1,3\n8,2,2\n9,3,1\n"}, shows("a", "loss", LOSS)),
    ("Use the row number", {LOG: GOOD}, shows("a", "loss", BY_ROW)),
    ("Use 't' as the time", {LOG: TIMED.format("t", 0.5, 5.5, 7.0)}, seconds_apart(5)),
    (
        "Make a run for each value of 'k'",
        {LOG: "step,k,loss\n1,x,3\n2,y,2\n"},
        has_runs("a/k=x", "a/k=y"),
    ),
    ("Leave out 'v[0]'", {LOG: "step,v[0],v0\n1,2,3\n"}, lambda s: [*points(s)["a"]] == ["v0"]),
    ("Rename the columns", {LOG: GOOD}, shows("a", "loss", LOSS)),
    (
        "Split the rows at each pipe",
        {LOG: "step|loss|a,b,c\n1|3|1,2,3\n2|2|2,2,3\n3|1|3,2,3\n"},
        shows("a", "loss", LOSS),
    ),
    (
        "Read the numbers of",
        {"a/job.log": PROSE},
        lambda s: [v for _, v in points(s)["a/job"]["was"]] == [3, 2, 1],
    ),
    (
        "Leave this file out",
        {LOG: GOOD, "a/log.csv": "step,loss\n1,9\n"},
        shows("a", "loss", [(1, 9)]),
    ),
]


@pytest.mark.parametrize(
    ("line", "tag"),
    [
        ("iter {n} -> {v}", "value"),
        ("#{n} ~ {v}", "value"),
        ("[{n:>2}/12] >> {v}", "value"),
        ("epoch-{n} => {v}", "value"),
        ("e{n}|L{v}|", "L"),
        ("2024-03-01 10:00:{n:02},5 <{n}> gap~{v}mm", "gap"),
        ("{n} tries, {v} gap", "gap"),
        ("wrote part 7\nwrote part 7\n@{n} => {v}", "value"),
    ],
)
def test_the_pattern_for_an_odd_line_gives_its_curve(logs, line, tag):
    values = [round(1 / n - 0.3, 3) for n in range(1, 13)]
    text = "".join(line.format(n=n, v=v) + "\n" for n, v in enumerate(values, 1))
    write(logs, {SETTINGS: OTHER_SETTINGS, "a/job.log": text})
    offered = LookUp(read(logs), 0).describe("a/job.log")["snippets"]
    [snippet] = [each for each in offered if "pattern" in each["toml"]]
    assert points(applied(logs, snippet))["a/job"][tag] == [*enumerate(values, 1)]


def test_no_pattern_is_offered_that_would_give_no_curve(logs):
    write(logs, {"a/job.log": "listening on port 80\n" * 9})
    offered = LookUp(read(logs), 0).describe("a/job.log")
    assert offered["lines"]
    assert not [each for each in offered["snippets"] if "pattern" in each["toml"]]


@pytest.mark.parametrize(("purpose", "files", "promise"), CHOICES, ids=[c[0] for c in CHOICES])
def test_a_files_own_snippet_does_what_it_says(logs, purpose, files, promise):
    write(logs, {SETTINGS: OTHER_SETTINGS, **files})
    offered = LookUp(read(logs), 0).describe(next(iter(files)))["snippets"]
    (snippet,) = (each for each in offered if each["purpose"].startswith(purpose))
    snapshot = applied(logs, snippet)
    assert promise(snapshot), points(snapshot)


@pytest.mark.parametrize(
    "name",
    ["[ab]", "*", "?", "!x", "#x", "x ", " x", "q\"'", "b\\s", "l\nb", "é😀", "\udcff", "**"],
)
def test_a_snippet_reaches_its_own_file_and_no_other(logs, name):
    table = "u,v\n7,3\n2,2\n5,1\n"
    others = dict.fromkeys(["a/a", "x/x", f"deep/{name}/{name}", "bs/bs"], table)
    write(logs, {f"{name}/{name}": table, **others, SETTINGS: ""})
    (snippet,) = LookUp(read(logs), 0).describe(f"{name}/{name}")["notices"][0]["snippets"]
    read_files = [s.path for run in applied(logs, snippet).runs.values() for s in run.sources]
    # A byte that is no UTF-8 cannot be written in TOML, so its glob has a wildcard.
    assert read_files == [f"{logs}/{name}/{name}"] or (name == "\udcff" and len(read_files) == 3)


@pytest.mark.parametrize("files", [{"a.json": "{}"}, {"trainer_state.json": '{"epoch": 1}'}])
def test_no_remedy_is_named_where_no_setting_would_help(logs, files):
    (notice,) = read(write(logs, files)).notices
    assert (notice.kind, notice.remedy, notice.fixes) == ("not-a-log", "", ())


def test_a_columns_name_stays_text(logs):
    name = "a\\\"b'\n[[files]]\x7f"
    write(logs, {"log.jsonl": json.dumps({"step": 1, name: 2, "loss": 3}) + "\n", SETTINGS: ""})
    offered = LookUp(read(logs), 0).describe("log.jsonl")["snippets"]
    (snippet,) = (each for each in offered if each["purpose"] == f"Leave out {name!r}")
    assert points(applied(logs, snippet)) == {".": {"loss": [(1, 3)]}}


@pytest.mark.parametrize("sound_logs", [0, 1])
def test_one_snippet_mends_like_notices_and_no_other_log(logs, sound_logs):
    files = {f"r{n}/metrics.csv": "step,loss\n1,3\n1,2\n2,1\n" for n in range(5)}
    write(logs, {**files, **dict.fromkeys([LOG][:sound_logs], GOOD), SETTINGS: ""})
    (snippet,) = snippets_for(read(logs), "shared-step")
    losses = [tags["loss"] for _, tags in sorted(points(applied(logs, snippet)).items())]
    assert losses == [LOSS] * sound_logs + [BY_ROW] * 5


def test_fixes_survive_the_cache(logs, tmp_path):
    write(logs, {LOG: GOOD + "4,0,7\n" * 50_000})
    wait_till_cacheable()
    first = store_of(logs, cache=tmp_path / "cache")
    notices = first.load().notices
    first.flush_cache()
    assert any((tmp_path / "cache").rglob("*.tbmf"))
    assert notices[0].fixes
    assert read(logs, cache=tmp_path / "cache").notices == notices


@pytest.mark.parametrize("shared", [None, "shared.toml"])
def test_each_logdir_has_its_own_row_and_settings_file(logs, shared):
    write(logs, dict.fromkeys(["x/a/log.csv", "y/a/log.csv"], "step,loss\n1,3\n1,2\n2,1\n"))
    options = StoreOptions(settings_file=shared and str(write(logs, {shared: ""}) / shared))
    entries = [("one", str(logs / "x")), ("two", str(logs / "y"))]
    snapshot = Store(entries, options, warns=False).load()
    places = Places(snapshot)
    rows = [describe_group(group, places) for group in alike(snapshot.notices, places)]
    assert [row["members"][0]["place"]["label"] for row in rows] == [
        "one/a/log.csv",
        "two/a/log.csv",
    ]
    assert [row["snippets"][0]["settings_path"] for row in rows] == [
        str(logs / (shared or f"{name}/{SETTINGS}")) for name in "xy"
    ]
