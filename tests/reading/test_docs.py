"""The manual's examples are run.

In each section, a block titled with a file name is saved under it. A `console` block then runs in
that folder, and must print what it shows.
"""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support.logs import ROOT, command, write

BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def examples():
    for page in sorted(ROOT.glob("docs/*.md")):
        for section in re.split(r"^##+ ", page.read_text(encoding="utf-8"), flags=re.MULTILINE):
            blocks = BLOCK.findall(section)
            if any(kind == "console" for kind, _, _ in blocks):
                yield pytest.param(blocks, id=f"{page.stem}: {section.splitlines()[0]}")


@pytest.mark.parametrize("blocks", list(examples()))
def test_an_example(logs, blocks):
    for kind, title, content in blocks:
        if title:
            write(logs, {title: content})
        elif kind == "console":
            typed, *expected = content.splitlines()
            program, *arguments = shlex.split(typed.removeprefix("$ "))
            if program == "python":
                printed = subprocess.check_output([sys.executable, *arguments], cwd=logs, text=True)
            else:
                printed = command(*arguments, cwd=logs).stdout
            shown = re.sub(r", updated [-\d: ]+", ", ...", printed.replace(f"{logs}/", ""))
            assert [line.rstrip() for line in shown.splitlines()] == expected


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
