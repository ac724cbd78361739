"""The Compare tab, on a study with no settings file."""

import shlex
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.browser.compare_page import MARKUP, ComparePage
from tests.support.events import write_events
from tests.support.logs import append, command, write
from tests.support.study import write_study
from tools.board import Board


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    logs = tmp_path_factory.mktemp("my study")
    logged = write_study(logs)
    with Board(f"--logdir={logs}", "--path_prefix=/a/b") as board:
        board.url += "/a/b"
        board.expect(lambda: len(board.tags()), 12)
        yield board, logged[logged.lr == 0.01]


def opened(page, board, view=""):
    compare = ComparePage(page, page.frame_locator("iframe[src*=compare]"))
    page.goto(f"{board.url}/#multiformat_compare{view}")
    return compare.settle()


def test_it_opens_on_means_and_bands_and_every_control_changes_the_charts(page, study):
    board, logged = study
    compare, by_epoch = opened(page, board), logged.groupby("epoch")
    assert compare.titles() == ["val_acc", "val_loss", "loss"]
    expect(compare.tab.locator("#legend > *")).to_have_text(["lr", "0.001", "0.01", "0.1"])
    assert len({trace["line"]["color"] for trace in compare.traces("mean")}) == 3
    mean, deviation = by_epoch.val_acc.mean(), by_epoch.val_acc.std()
    assert compare.curves()["lr=0.01"] == (list(range(30)), pytest.approx(mean.tolist()))
    assert compare.traces("band")[1]["y"][:30] == pytest.approx((mean + deviation).tolist())
    expect(compare.tab.locator("#figure .js-fill[d]")).to_have_count(9)

    compare.press("val_loss")
    compare.press("loss")
    assert compare.titles() == ["val_acc"]
    expect(compare.control("loss")).to_be_focused()
    compare.control("Smoothing").fill("0.6")
    smooth = mean.ewm(alpha=0.4).mean().tolist()
    assert compare.settle().curves()["lr=0.01"][1] == pytest.approx(smooth)
    page.go_back()
    expect(compare.control("Smoothing")).to_have_value("0")
    compare.choose("X axis", "loss")
    assert compare.curves()["lr=0.01"][0] == pytest.approx(by_epoch.loss.mean().tolist())
    compare.press("Log x")
    compare.press("Log y")
    scales = "({layout}) => [layout.xaxis.type, layout.yaxis.type]"
    assert compare.tab.locator("#figure").evaluate(scales) == ["log", "log"]

    compare.choose("Facet", "lr")
    compare.choose("Colour", "train.seed")
    compare.choose("Filter by", "lr")
    compare.press("0.01")
    compare.press("0.1")
    page.reload()
    assert compare.settle().titles() == ["val_acc · lr=0.01", "val_acc · lr=0.1"]
    assert len({trace["line"]["color"] for trace in compare.traces("mean")}) == 4
    assert compare.column("lr") == ["0.01", "0.1"]
    compare.press("Draw lr=0.01")
    assert [len(compare.curves(panel=panel)) for panel in (1, 2)] == [0, 4]
    compare.press(compare.button("Remove the filter lr = 0.01, 0.1"), "Enter")
    expect(compare.rows).to_have_count(3)


def test_the_table_its_downloads_and_its_commands(page, study, tmp_path):
    board, logged = study
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    compare = opened(page, board)

    def shown(values):
        return f"{values.mean():.4g} ± {values.std():.2g}"

    assert compare.column("val_loss")[1:] == [shown(logged[logged.epoch == 29].val_loss), "NaN"]
    expect(compare.rows.last).to_contain_text("2 diverged")
    compare.press(compare.button("lr=0.1"), "Enter")
    expect(compare.rows.last.locator("li")).to_contain_text(["s1 diverged", "s2 finished"])
    assert len(compare.curves("seed")) == 4
    ends = {name: x for name, (x, _) in compare.curves("trouble", panel=2).items()}
    assert ends == {"lr0.1_s1 (diverged)": [19], "lr0.1_s3 (diverged)": [19]}
    compare.press(compare.button("lr=0.1"), "Enter")

    compare.choose("Values", "best")
    assert compare.column("val_loss")[1] == shown(logged.groupby("seed").val_loss.min())
    compare.choose("Values", "best:val_loss")
    at_best = logged.loc[logged.groupby("seed").val_loss.idxmin()]
    assert compare.column("loss")[1] == shown(at_best.loss)
    area = compare.tab.locator("#figure .nsewdrag").first.bounding_box()
    page.mouse.move(area["x"] + area["width"] / 2, area["y"] + area["height"] / 2)
    expect(compare.tab.locator("#figure .hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    step = int(compare.control("Step").input_value())
    assert 10 < step < 20
    assert compare.settle().column("loss")[1] == shown(logged[logged.epoch == step].loss)

    compare.press(compare.button("loss"), "Enter")
    assert compare.column("lr") == ["0.1", "0.01", "0.001"]
    compare.press(compare.button("loss"), "Enter")
    assert compare.column("lr") == ["0.01", "0.1", "0.001"]  # A crashed seed never got there.
    compare.press("Draw lr=0.001")
    assert [*compare.curves()] == ["lr=0.01", "lr=0.1"]

    def copied(name):
        compare.button(f"Copy {name}").click()
        return shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:]

    assert compare.download("Download table") == command(*copied("compare"), "--csv").stdout
    texts = set(ElementTree.fromstring(compare.download("Download figure")).itertext())
    assert texts >= {"val_acc", "val_loss", "loss", "epoch", "lr", "0.01"}
    plot = copied("plot")
    assert plot[plot.index("--hide") + 1] == "lr=0.001"
    assert command(*plot, cwd=tmp_path).returncode == 0
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_themes_a_narrow_window_and_failures(page, study):
    compare = opened(page, study[0], "&compare.color=lrr")
    expect(compare.status).to_contain_text("the nearest is 'lr'")
    compare.press(compare.button("Reset the view"), "Enter")
    paper = compare.tab.locator("#figure .main-svg").first
    expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")
    page.locator("app-header-dark-mode-toggle button").click()
    page.get_by_role("menuitem", name="Dark").click()
    for part in (paper, compare.tab.locator("body")):
        expect(part).to_have_css("background-color", "rgb(48, 48, 48)")

    page.set_viewport_size({"width": 640, "height": 900})
    expect(compare.tab.locator("html")).to_have_js_property("scrollWidth", 640)
    expect(paper).to_have_attribute("width", "608")

    page.route("**/multiformat_compare/*", lambda route: route.abort())
    compare.choose("Values", "best")
    expect(compare.status).to_contain_text("TensorBoard is not answering")
    page.unroute("**/multiformat_compare/*")
    compare.button("Try again").click()
    expect(compare.rows).to_have_count(3)
    expect(compare.status).to_be_empty()


def test_a_spec_of_logs_and_event_files_from_empty_to_many_runs(page, logs):
    write(logs, {"x/notes.md": "", "y/notes.md": ""})
    with Board(f"--logdir_spec=old:{logs}/x,new:{logs}/y", "--reload_interval=1") as board:
        write(logs, {"y/a/log.csv": "step,loss\n1,1\n"})
        assert board.wait(board.tags)
        held = []
        page.route("**/outline*", lambda route: held.append(route), times=1)
        page.goto(f"{board.url}/#multiformat_compare")
        compare = ComparePage(page, page.frame_locator("iframe[src*=compare]"))
        expect(compare.status).to_have_text("Loading…")
        (logs / "y/a/log.csv").unlink()
        board.expect(board.tags, {})
        held[0].continue_()
        expect(compare.status).to_contain_text("No run has a metric yet")

        for seed in (1, 2):
            columns = {"step": [10, 20], "loss": [seed, 2 * seed]}
            write_events(logs / f"x/s{seed}", columns, {"seed": seed, "model": MARKUP})
        config = f'{{"model": "{MARKUP}2"}}'
        write(logs, {"y/a/log.csv": "step,loss\n10,5\n20,4\n", "y/a/config.json": config})
        board.expect(lambda: [len(board.series(run, "loss")) for run in board.tags()], [2, 2, 2])
        reload = page.locator("app-header-reload button")
        reload.click()
        expect(compare.rows.locator("> :nth-child(2)")).to_have_text(["4", "3 ± 1.4"])
        compare.choose("Facet", "model")
        assert compare.titles() == [f"loss · {MARKUP}", f"loss · {MARKUP}2"]
        assert compare.column("model") == [f"{MARKUP}2", MARKUP]
        expect(compare.tab.locator("img")).to_have_count(0)
        compare.choose("Facet", "")
        compare.choose("X axis", "time")
        assert [*compare.curves().values()] == [([10, 20], [1.5, 3])]
        compare.choose("X axis", "")
        printed = command(*shlex.split(compare.tab.locator("pre").last.inner_text())[1:], "--csv")
        assert compare.download("Download table") == printed.stdout

        append(logs / "y/a/log.csv", "30,0.5\n")
        write(logs, {f"y/t{n}/hparams.yaml": f"lr: {n / 100 + 0.003:.3f}" for n in range(150)})
        write(logs, {f"y/t{n}/log.csv": f"step,loss\n1,9\n2,{n + 10}\n" for n in range(150)})
        board.expect(lambda: (len(board.tags()), len(board.series("new/a", "loss"))), (153, 3))
        reload.click()
        expect(compare.tab.locator("#results")).to_contain_text("a sample of 100 of 152 rows")
        compare.press(compare.button("loss"), "Enter")
        assert compare.column("loss")[:3] == ["0.5", "3 ± 1.4", "10"]
        assert max(y[-1] for _, y in compare.curves().values()) == 107
        compare.press("Draw all rows")
        assert len(compare.curves()) == 152
        compare.button("Next").click()
        expect(compare.tab.locator("#table")).to_contain_text("100 of 152")
