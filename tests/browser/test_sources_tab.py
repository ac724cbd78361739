from playwright.sync_api import expect

from tests.support.logs import write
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
        first = [MARKUP, f"{logs}/{MARKUP}/metrics.csv", "csv", "epoch", "1", "2"]
        expect(rows.first.locator("td")).to_contain_text(first)
        expect(tab.locator("#notices tbody tr")).to_contain_text(["metrics.csv:4", "log = true"])
        expect(tab.locator("#progress")).to_have_text("Up to date")
        expect(tab.locator("img")).to_have_count(0)

        tab.get_by_label("Filter").fill("ACC")
        expect(rows).to_have_count(1)
        write(logs, {"c/log.csv": "step,acc\n1,1\n"})
        expect(rows).to_have_count(2)

        expect(tab.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        page.locator("app-header-dark-mode-toggle button").click()
        page.get_by_role("menuitem", name="Dark").click()
        expect(tab.locator("body")).to_have_css("background-color", "rgb(48, 48, 48)")


def test_ten_thousand_runs_are_paged(page, logs):
    write(logs, {"metrics.csv": "step,seed,loss\n" + "".join(f"0,{n},1\n" for n in range(10_000))})
    with Board(f"--logdir={logs}") as board:
        runs = open_tab(page, board).locator("#runs")
        expect(runs).to_contain_text("100 of 10,000")
        runs.get_by_text("Next").click()
        expect(runs).to_contain_text("200 of 10,000")
        expect(runs.locator("tbody tr")).to_have_count(100)
