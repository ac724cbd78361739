"""Times the Compare tab in a real Chromium: `python -m tools.bench_compare`.

Each time runs from the click to the first frame after the charts and the table are drawn. It is
taken in the browser, as Playwright's own search for a control takes longer than some changes do.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from tb_multiformat.bridge.compare.plotly_script import plotly_script
from tools.board import Board
from tools.workloads import DATA, Workload

SEEDS = 5
_PAUSE_SECONDS = 1
"""A person looks at each picture before the next click."""
_DRAWN = """() => new Promise((done) => {
  const check = () => window.top.drawnAt > window.top.actedAt
    ? done((window.top.drawnAt - window.top.actedAt) / 1000) : setTimeout(check, 50);
  check();
})"""
_PLOTLY_ALONE = """async () => {
  const start = performance.now();
  const script = Object.assign(document.createElement('script'), {src: 'plotly.js'});
  await new Promise((onload) => document.head.append(Object.assign(script, {onload})));
  await Plotly.react(document.body, [{x: [1, 2], y: [1, 2]}]);
  return (performance.now() - start) / 1000;
}"""
_STOPWATCH = """
const now = () => performance.timeOrigin + performance.now();
for (const kind of ['mousedown', 'input']) {
  addEventListener(kind, () => { window.top.actedAt ||= now(); }, true);
}
new MutationObserver((changes) => {
  const {target} = changes.at(-1);
  if (target.tagName !== 'MAIN' || target.ariaBusy !== 'false') return;
  requestAnimationFrame(() => setTimeout(() => {
    if (target.ariaBusy === 'false' && window.top.actedAt) window.top.drawnAt ||= now();
  }));
}).observe(document, {subtree: true, attributeFilter: ['aria-busy']});
"""


@dataclass(frozen=True)
class Seeded(Workload):
    """A sweep in which each setting is repeated."""

    def hparams(self, run: int) -> dict[str, float | str | bool]:
        return {**super().hparams(run // SEEDS), "seed": run % SEEDS}


def measure(browser: Browser, work: Workload, form: str) -> dict[str, float]:
    """On a new server that has loaded, and a browser that has not seen the tab."""
    with Board(f"--logdir={work.folder(DATA, form)}") as board:
        if not board.wait(lambda: len(board.tags()) == work.runs, 300, pause=1):
            raise TimeoutError("the runs did not load")
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.set_default_timeout(120_000)
        page.add_init_script(_STOPWATCH)
        page.goto(f"{board.url}/#multiformat")
        page.frame_locator("iframe").get_by_text("Up to date").wait_for()
        time.sleep(3)  # The server starts to watch the folders.
        tab = page.frame_locator("iframe[src*=compare]")

        def choose(label: str, value: str) -> None:
            tab.get_by_label(label, exact=True).select_option(value)

        actions = {
            "open": page.get_by_role("tab", name="Compare").click,
            "colour": lambda: choose("Colour", "optimizer"),
            "facet": lambda: choose("Facet", "augment"),
            "log scale": tab.get_by_label("Log y").click,
            "sort": tab.locator("thead button").nth(1).click,
            "hide a row": tab.locator("tbody input").first.click,
            "best values": lambda: choose("Values", "best"),
            "smooth": lambda: tab.get_by_label("Smoothing").fill("0.6"),
            "x axis": lambda: choose("X axis", "kl"),
            "filter": tab.get_by_label("false").click,
            "draw all": tab.get_by_label("Draw all rows").click,
        }
        seconds = {}
        for name, act in actions.items():
            if name == "filter":
                choose("Filter by", "augment")
            if name == "draw all" and not tab.get_by_label("Draw all rows").count():
                continue
            seconds[name] = _timed(page, act)
            if trouble := tab.locator("#status").inner_text():
                raise RuntimeError(f"{name}: {trouble}")
        page.screenshot(path=DATA / f"compare-{work.name}.png")
        page.evaluate("location.hash = 'multiformat'")
        page.reload()
        page.frame_locator("iframe").get_by_text("Up to date").wait_for()
        seconds["open again"] = _timed(page, actions["open"])
        page.close()
    return seconds


def _timed(page: Page, act: Callable[[], None]) -> float:
    time.sleep(_PAUSE_SECONDS)
    page.evaluate("window.actedAt = window.drawnAt = 0")
    act()
    return float(page.evaluate(_DRAWN))


def plotly_alone(browser: Browser) -> float:
    """A blank page loads Plotly from a file and draws two points. It is the floor of `open`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "plotly.js").write_bytes(plotly_script())
        Path(folder, "blank.html").write_text("<body></body>")
        page = browser.new_page()
        page.goto(Path(folder, "blank.html").as_uri())
        time.sleep(_PAUSE_SECONDS)
        seconds = float(page.evaluate(_PLOTLY_ALONE))
        page.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--form", choices=("csv", "events"), default="csv")
    flags = parser.parse_args()
    works = [
        Seeded("seeded", flags.runs, 100, with_hparams=True),
        Workload("sweep", flags.runs, 100, with_hparams=True),
    ]
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path)
        floor = statistics.median(plotly_alone(browser) for _ in range(flags.repeats))
        print(f"Plotly alone, seconds: {floor:.2f}")
        for work in works:
            tries = [measure(browser, work, flags.form) for _ in range(flags.repeats)]
            medians = (f"{k} {statistics.median(t[k] for t in tries):.2f}" for k in tries[0])
            print(f"{work.name}, {work.runs:,} runs, seconds: {', '.join(medians)}", flush=True)


if __name__ == "__main__":
    main()
