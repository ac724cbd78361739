from pathlib import Path

from playwright.sync_api import expect

from tests.support.logs import append, tree, write
from tools.board import Board

MARKUP = "<img src=x onerror=parent.document.title='run'>"


def open_tab(page, board):
    assert board.wait(lambda: board.get("/data/plugins_listing")["multiformat"]["enabled"])
    page.goto(f"{board.url}/#multiformat")
    return page.frame_locator("iframe[src*=multiformat]")


def test_runs_notices_filter_and_themes_under_a_path_prefix(page, logs):
    files = {
        f"{MARKUP}/metrics.csv": f"epoch,loss\n1,2\n2,3\n3,4,{MARKUP}\n",
        "b/log.jsonl": '{"step": 1, "acc": 1}\n',
    }
    write(logs, {**files, "people.csv": "id,age\n1,30\n2,40\n"})
    with Board(f"--logdir={logs}", "--path_prefix=/a/b") as board:
        board.url += "/a/b"
        tab = open_tab(page, board)
        rows = tab.locator("#runs tbody tr")
        first = [MARKUP, f"{MARKUP}/metrics.csv", "csv", "epoch", "1", "2"]
        expect(rows.first.locator("td")).to_contain_text(first)
        expect(tab.locator(".notices > li")).to_contain_text(["metrics.csv:4", "log = true"])
        expect(tab.locator("#summary div")).to_contain_text(
            ["2 runs", "2 files", "1 file", "1 notice"]
        )
        expect(tab.locator("#runs")).not_to_contain_text(str(logs))
        expect(tab.locator("#progress")).to_have_text("Up to date")
        expect(tab.locator("img")).to_have_count(0)

        for width in (400, 640, 1500):
            page.set_viewport_size({"width": width, "height": 900})
            expect(tab.locator("html")).to_have_js_property("scrollWidth", width)
            assert rows.first.locator("td").first.bounding_box()["width"] > 100
        rows.first.get_by_role("button").click()
        expect(tab.locator("#lines")).to_contain_text(f"3,4,{MARKUP}")
        expect(tab.locator("img")).to_have_count(0)
        page.keyboard.press("Escape")
        expect(rows.first.get_by_role("button")).to_be_focused()

        tab.get_by_label("Filter").fill("ACC")
        expect(rows).to_have_count(1)
        write(logs, {"c/log.csv": "step,acc\n1,1\n"})
        expect(rows).to_have_count(2)

        expect(tab.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        page.locator("app-header-dark-mode-toggle button").click()
        page.get_by_role("menuitem", name="Dark").click()
        expect(tab.locator("body")).to_have_css("background-color", "rgb(48, 48, 48)")


def test_a_missing_and_then_misread_file_is_mended_by_keyboard_with_the_tabs_snippets(page, logs):
    """Its `step` is a solver's step size, so the curve is at first drawn backwards."""
    name = "sim [1]/out.xyz"
    write(logs, {name: "step,tick,energy\n8,100,2.5\n4,200,2.0\n2,300,1.5\n"})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    def copy_and_append(snippet):
        before = tree(logs)
        snippet.get_by_role("button").press("Enter")
        expect(snippet.get_by_role("button")).to_have_text("Copied")
        assert tree(logs) == before
        settings = Path(snippet.locator("code").inner_text())
        append(settings, page.evaluate("navigator.clipboard.readText()"))

    with Board(f"--logdir={logs}") as board:
        tab = open_tab(page, board)
        expect(tab.locator("#summary")).to_contain_text("0 runs")
        tab.get_by_label("Path to look up").fill(name)
        page.keyboard.press("Enter")
        expect(tab.locator("#verdict")).to_contain_text("not tried")
        copy_and_append(tab.locator("#file .snippet"))

        expect(tab.locator("#verdict")).to_contain_text("Read as csv")
        expect(tab.locator("#lines")).to_contain_text("8,100,2.5")
        expect(tab.locator("#file")).to_contain_text("Step: step")
        expect(tab.locator("#file")).to_contain_text("Time: no column")
        tab.get_by_label("Change how it is read").press_sequentially("Use 'tick' as the s")
        copy_and_append(tab.locator("#file .snippet").last)

        curve = [(100, 2.5), (200, 2.0), (300, 1.5)]
        board.expect(lambda: board.series("sim [1]/out", "energy"), curve)
        expect(tab.locator("#file")).to_contain_text("100 to 300")


def test_ten_thousand_runs_are_paged(page, logs):
    write(logs, {"metrics.csv": "step,seed,loss\n" + "".join(f"0,{n},1\n" for n in range(10_000))})
    with Board(f"--logdir={logs}") as board:
        runs = open_tab(page, board).locator("#runs")
        expect(runs).to_contain_text("100 of 10,000")
        runs.get_by_text("Next").click()
        expect(runs).to_contain_text("200 of 10,000")
        expect(runs.locator("tbody tr")).to_have_count(100)


def test_a_spec_is_filtered_by_entry_and_back_returns_to_the_page(page, logs):
    many = {f"x/r{n:03}/log.csv": f"step,loss_{n}\n1,3\n2,oops\n3,1\n4,1\n" for n in range(120)}
    many["x/tb-multiformat.toml"] = "paths = []"  # Else a notice offers to average them as seeds.
    write(logs, {**many, "y/r/log.csv": "step,loss\n1,3\n1,2\n2,1\n"})
    page.emulate_media(color_scheme="dark")
    with Board(f"--logdir_spec=many:{logs}/x,lone:{logs}/y") as board:
        tab = open_tab(page, board)
        notices, runs = tab.locator(".notices > li"), tab.locator("#runs")
        expect(notices).to_contain_text(["and 119 more", "lone/r/log.csv"])
        expect(notices).to_have_count(2)
        expect(tab.locator("#summary")).to_contain_text("2 notices need a look")
        box = tab.get_by_label("Filter")
        hint = box.evaluate("box => getComputedStyle(box, '::placeholder').color")
        assert hint == "rgb(196, 196, 196)"

        box.fill("lone")
        expect(notices).to_have_count(1)
        expect(notices).to_contain_text("lone/r/log.csv")
        box.fill("many")
        expect(runs).to_contain_text("100 of 120")
        runs.get_by_text("Next").click()
        runs.get_by_role("button", name="many/r110/log.csv").click()
        expect(tab.locator("#lines")).to_contain_text("loss_110")
        page.reload()
        expect(tab.locator("#lines")).to_contain_text("loss_110")
        page.go_back()
        expect(runs).to_be_visible()
        expect(runs).to_contain_text("120 of 120")
        expect(box).to_have_value("many")
