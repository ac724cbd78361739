"""The manual's examples are run.

In each section, a block titled with a file name is saved under it. A `console` block then runs in
that folder, with a copy of the demo if it names that, and must print what it shows and write
the file that `-o` names.
"""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.logs import ROOT, command, write

BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
DEMO = "examples/demo"


def examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for section in re.split(r"^##+ ", page.read_text(encoding="utf-8"), flags=re.MULTILINE):
            blocks = BLOCK.findall(section)
            if any(kind == "console" for kind, _, _ in blocks):
                yield pytest.param(blocks, id=f"{page.stem}: {section.splitlines()[0]}")


@pytest.mark.parametrize("blocks", list(examples()))
def test_an_example(logs, blocks, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")  # `compare` fits its table to this.
    for kind, title, content in blocks:
        if title:
            write(logs, {title: content})
        elif kind == "console":
            typed, *expected = content.splitlines()
            program, *arguments = shlex.split(typed.removeprefix("$ "))
            if DEMO in typed:  # The copies have fresh times, so they were updated "just now".
                shutil.copytree(
                    ROOT / DEMO, logs / DEMO, copy_function=shutil.copy, dirs_exist_ok=True
                )
            if program == "python":
                printed = subprocess.check_output([sys.executable, *arguments], cwd=logs, text=True)
            else:
                printed = command(*arguments, cwd=logs).stdout
            shown = re.sub(r", updated [-\d: ]+", ", ...", printed.replace(f"{logs}/", ""))
            assert [line.rstrip() for line in shown.splitlines()] == expected
            if "-o" in arguments:
                assert (logs / arguments[arguments.index("-o") + 1]).stat().st_size


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text(encoding="utf-8")):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {link}"
