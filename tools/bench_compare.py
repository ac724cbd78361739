"""Times the Compare tab in a real Chromium: `python -m tools.bench_compare`.

Each time runs from the click to the first frame after the charts and the table are drawn.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import time
from dataclasses import dataclass

from playwright.sync_api import Browser, sync_playwright

from tools.board import Board
from tools.workloads import DATA, Workload

SEEDS = 5
_DRAWN = """main => new Promise((done) => {
  const check = () => main.ariaBusy === 'false' ? setTimeout(done) : requestAnimationFrame(check);
  requestAnimationFrame(check);
})"""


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
            "filter": tab.get_by_label("false").click,
            "draw all": tab.get_by_label("Draw all rows").click,
        }
        seconds = {}
        for name, act in actions.items():
            if name == "filter":
                choose("Filter by", "augment")
            if name == "draw all" and not tab.get_by_label("Draw all rows").count():
                continue
            start = time.perf_counter()
            act()
            tab.locator("main").evaluate(_DRAWN)
            seconds[name] = time.perf_counter() - start
            if trouble := tab.locator("#status").inner_text():
                raise RuntimeError(f"{name}: {trouble}")
        page.screenshot(path=DATA / f"compare-{work.name}.png")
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
        for work in works:
            tries = [measure(browser, work, flags.form) for _ in range(flags.repeats)]
            medians = (f"{k} {statistics.median(t[k] for t in tries):.2f}" for k in tries[0])
            print(f"{work.name}, {work.runs:,} runs, seconds: {', '.join(medians)}", flush=True)


if __name__ == "__main__":
    main()
