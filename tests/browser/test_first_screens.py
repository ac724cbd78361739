"""What a new user sees before changing anything."""

import os

import pytest
from playwright.sync_api import expect

from tests.support.corpus import stage
from tests.support.logs import append, eventually, write
from tools.board import Board

LOG = "step,loss\n1,0.9\n2,0.5\n3,0.7\n"
TOOLS = {
    "guild": ("guild-grid", {"lr", "optimizer"}),
    "hydra": ("hydra-multirun", {"lr", "model.depth"}),
    "mlflow": ("mlflow-filestore", {"lr", "optimizer"}),
    "optuna": ("optuna-sqlite", {"lr", "optimizer"}),
    "ray": ("raytune-grid", {"lr"}),
    "wandb": ("wandb-offline", {"lr", "augment"}),
}
CELLS_BY_ROW = """grid => [...grid.shadowRoot.querySelectorAll("tr:not([hidden])")].map(row =>
    [...row.querySelectorAll("slot")].map(slot => slot.assignedNodes()[0].textContent.trim()))"""


def colours(page, board, count):
    page.goto(f"{board.url}/?forceSVG=true#timeseries")
    page.reload()
    rows = page.locator("runs-data-table tb-data-table-content-row")
    expect(rows).to_have_count(count)
    return {
        row.inner_text().strip(): row.locator(".run-color-swatch").get_attribute("style")
        for row in rows.all()
    }


def test_a_run_keeps_its_colour_when_it_grows_and_another_appears(page, logs):
    write(logs, {"b/metrics.csv": LOG, "c/metrics.csv": LOG})
    with Board(f"--logdir={logs}") as board:
        board.expect(lambda: sorted(board.tags()), ["b", "c"])
        before = colours(page, board, 2)
        append(logs / "b/metrics.csv", "4,0.1\n")
        older = write(logs.parent, {"a/metrics.csv": LOG}) / "a"
        os.utime(older / "metrics.csv", (1e9, 1e9))
        older.rename(logs / "a")
        board.expect(lambda: [len(board.series(run, "loss")) for run in "ab"], [3, 4])
        after = colours(page, board, 3)
    assert len(set(after.values())) == 3
    assert {run: after[run] for run in before} == before


def test_every_tool_s_rows_open_with_a_score_and_the_settings_that_vary(page, tmp_path):
    spec = ",".join(f"{n}:{stage(f'tools/{case}', tmp_path)}" for n, (case, _) in TOOLS.items())
    page.set_viewport_size({"width": 2400, "height": 1400})
    with Board(f"--logdir_spec={spec}") as board:
        assert board.wait(
            lambda: board.get("/data/plugin/multiformat/sources")["progress"]["loaded"]
        )
        names = set(board.sessions())
        page.goto(f"{board.url}/#hparams")
        grid = page.locator("tf-hparams-table-view vaadin-grid")
        eventually(lambda: names <= {row[0] for row in grid.evaluate(CELLS_BY_ROW) if row})
        header, *rows = grid.evaluate(CELLS_BY_ROW)
    assert {name.partition("/")[0] for name in names} == set(TOOLS)
    for name, _, *cells in (row for row in rows if row and row[0] in names):
        filled = {column for column, cell in zip(header[2:7], cells, strict=False) if cell}
        assert TOOLS[name.partition("/")[0]][1] <= filled, name
        assert any(cells[5:10]), name


@pytest.mark.parametrize("last", ["nan", "inf"])
def test_show_metrics_draws_the_curve_of_a_run_that_diverged(page, logs, last):
    write(logs, {"a/metrics.csv": f"{LOG}4,{last}\n", "a/config.yaml": "lr: 1\n"})
    with Board(f"--logdir={logs}") as board:
        board.expect(lambda: list(board.sessions()), ["a"])
        [row] = board.session_groups(colParams=[{"metric": {"tag": "loss"}}])["sessionGroups"]
        assert row["metricValues"] == []
        page.goto(f"{board.url}/#hparams")
        page.locator("tf-hparams-table-view paper-checkbox:visible").first.click()
        lines = page.locator("tf-hparams-session-group-details .line-plot path[d*=L]")
        expect(lines.first).to_be_visible()
