"""Our images beside those that `guild tensorboard` copies into event files."""

import io

import pytest
from PIL import Image

from tests.real_guild.test_guild import GUILD, environment, guild
from tests.support.logs import write
from tests.support.media import ask, picture, served, tags_served
from tools.board import Board

pytestmark = pytest.mark.guild

PROJECT = {
    "guild.yml": "train:\n  requires:\n    - file: input.png\n",
    "input.png": picture(1, size=(99, 9)),
    "README.md": "About the project.",
    "train.py": """
import os
from PIL import Image

names = ["loss.png", "photo.jpg", "a.JPEG", "walk.gif", "scan.tif", "plots/val/roc.tiff"]
names += [f"samples/epoch_{n}.png" for n in (1, 2, 10)] + [f"{n}/grid.png" for n in (5, 6)]
for width, name in enumerate(names, 1):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    Image.new("RGB", (width, 9), "red").save(name)
raise FloatingPointError("diverged")
""",
}


def widths(board):
    """Guild encodes each picture again, so its width tells which it is."""
    return sorted(
        Image.open(io.BytesIO(data)).width
        for run, tags in tags_served(board, "images").items()
        for tag in tags
        for data in served(board, "images", run, tag).values()
    )


def test_we_show_every_image_that_a_run_made_and_guild_shows(tmp_path):
    (home := tmp_path / ".guild").mkdir()
    with pytest.raises(Exception, match="exit status 1"):
        guild(home, "run", "-y", "train", cwd=write(tmp_path / "project", PROJECT))
    made = list(range(1, 12))
    alone = {**environment(home), "TB_MULTIFORMAT": "off"}
    with Board(program=[GUILD, "tensorboard", "--no-open"], env=alone) as theirs:
        theirs.expect(lambda: widths(theirs), [*made, 99])  # It shows the dependency too.
    with Board(f"--logdir={home}") as ours:
        ours.expect(lambda: widths(ours), made)
        ((run, texts),) = tags_served(ours, "text").items()
        assert texts == ["error", "hparams"]
        assert "FloatingPointError: diverged" in ask(ours, "text/text", run, "error")[0]["text"]
