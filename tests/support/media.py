"""Small pictures and recordings, and what the media dashboards show of them."""

import io
import wave
from urllib.parse import urlencode

from PIL import Image

from tb_multiformat.bridge.media import summaries

LOG = "step,loss\n1,0.5\n2,0.4\n10,0.1\n"


def picture(shade, form="PNG", size=(8, 6)):
    saved = io.BytesIO()
    Image.new("RGB", size, (shade % 256, 100, 200)).save(saved, form)
    return saved.getvalue()


def recording(frames):
    saved = io.BytesIO()
    with wave.open(saved, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(b"\x01\x02" * frames)
    return saved.getvalue()


def steps(snapshot, kind="images"):
    """`{run: {tag: steps}}`, as listed."""
    found = {
        name: {tag: list(media.steps) for tag, media in run.media.items() if media.kind == kind}
        for name, run in snapshot.runs.items()
    }
    return {name: tags for name, tags in found.items() if tags}


def contents(media):
    """`{step: content}`, with a histogram as its rows of left edge, right edge and count."""
    return {
        step: summaries.tensor(media.kind, data).tolist() if media.kind == "histograms" else data[0]
        for _, step, data in summaries.read_steps(media, None)
    }


def ask(board, route, run, tag):
    return board.get(f"/data/plugin/{route}?{urlencode({'run': run, 'tag': tag})}")


def served(board, plugin, run, tag):
    """`{step: bytes}` of images or audio, fetched as the dashboard does."""
    single = {"images": "individualImage", "audio": "individualAudio"}[plugin]
    return {
        each["step"]: board.fetch(f"/data/plugin/{plugin}/{single}?{each['query']}")
        for each in ask(board, f"{plugin}/{plugin}", run, tag)
    }


def tags_served(board, plugin):
    return {run: sorted(tags) for run, tags in board.get(f"/data/plugin/{plugin}/tags").items()}
