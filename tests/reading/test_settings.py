import pytest

from tests.support.logs import points, read, said, store_of, write

LOG = "step,tick,group,x\n1,10,7,0.5\n2,20,8,0.25\n"


def with_settings(logs, settings, name="log.csv", content=LOG):
    return read(
        write(
            logs, {name: content, "tb-multiformat.toml": f'[[files]]\nglob = "{name}"\n{settings}'}
        )
    )


@pytest.mark.parametrize(
    ("settings", "name", "content", "expected"),
    [
        (
            'step = "tick"\ndrop = ["step", "gr*"]',
            "log.csv",
            LOG,
            {".": {"x": [(10, 0.5), (20, 0.25)]}},
        ),
        (
            'labels = ["group"]\ndrop = "tick"',
            "log.csv",
            LOG,
            {"group=7": {"x": [(1, 0.5)]}, "group=8": {"x": [(2, 0.25)]}},
        ),
        ('delimiter = ":"', "log.csv", "step:x\n1:2\n", {".": {"x": [(1, 2)]}}),
        ('decimal = ","', "log.csv", 'step,x\n1,"1,234"\n', {".": {"x": [(1, 1.234)]}}),
        (
            'encoding = "utf-16"',
            "log.csv",
            "step,é\n1,2\n".encode("utf-16"),
            {".": {"é": [(1, 2)]}},
        ),
        ("log = true", "odd.dat", "a,b\n1,2\n", {"odd": {"a": [(0, 1)], "b": [(0, 2)]}}),
        ("log = false", "log.csv", LOG, {}),
        (
            "replace_rewinds = false",
            "log.csv",
            "step,x\n1,1\n3,3\n2,2\n",
            {".": {"x": [(1, 1), (2, 2), (3, 3)]}},
        ),
    ],
    ids=["step", "labels", "delimiter", "decimal", "encoding", "log", "no log", "rewinds"],
)
def test_each_file_setting(logs, settings, name, content, expected):
    snapshot = with_settings(logs, settings, name, content)
    assert points(snapshot) == expected
    assert all(notice.level == "skipped" for notice in snapshot.notices)


def test_time_and_date_format(logs):
    settings = 'time = "when"\ndate_format = "%d/%m/%Y %z"'
    snapshot = with_settings(logs, settings, content="step,when,x\n1,01/02/2024 +0000,2\n")
    assert snapshot.runs["."].series["x"].point(0) == (1, 1706745600, 2)
    assert not snapshot.notices


def test_include_and_exclude_apply_without_a_restart(logs):
    store = store_of(write(logs, {f"{run}/log.csv": LOG for run in ("a/1", "a/2", "b")}))
    assert len(store.reload().runs) == 3
    write(logs, {"tb-multiformat.toml": 'include = ["a/**"]\nexclude = ["2/"]'})
    assert list(store.reload().runs) == ["a/1"]
    (logs / "tb-multiformat.toml").unlink()
    assert len(store.reload().runs) == 3


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("exclud = []", ["exclud", "did you mean exclude"]),
        ('step = "x"', ["step", "[[files]]"]),
        (
            '[[files]]\nglob = "*"\ndelimeter = ";"',
            ["files[1].delimeter", "did you mean delimiter"],
        ),
        ('[[files]]\nglob = "*"\nencoding = "utf-61"', ["files[1].encoding", "utf-16"]),
        ('[[files]]\nglob = "*"\nencoding = "zlib"', ["files[1].encoding"]),
        ('[[files]]\nglob = "*"\nlog = "no"', ["files[1].log", "true or false"]),
        ('[best]\nx = "maximum"', ["best.x", '"max"']),
        ('include = ["../*"]', ["include", "inside the logdir"]),
        ("include = [", ["not valid TOML"]),
    ],
)
def test_a_wrong_setting_is_named_and_costs_only_itself(logs, settings, words):
    snapshot = read(write(logs, {"log.csv": LOG, "tb-multiformat.toml": settings}))
    assert all(word in said(snapshot) for word in [f"{logs}/tb-multiformat.toml", *words])
    assert "x" in points(snapshot)["."]


def test_a_column_that_the_file_lacks_is_named_with_the_nearest(logs):
    assert "tick" in said(with_settings(logs, 'step = "tik"'))
