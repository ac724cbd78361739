"""Makes sure that bytes are of the kind that they were listed as, and fit for a browser."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping

from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.notice import UnreadableError
from tb_multiformat.model.run import Hparam
from tb_multiformat.reading.workers.pool import shared_pool

_WEB_IMAGE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP", re.DOTALL)
_TIFF = (b"II*\0", b"MM\0*")
_WAV = re.compile(rb"RIFF.{4}WAVE", re.DOTALL)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
_MARKUP = re.compile(r"[\\`*_\[\]|]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": " ", "\r": " "})


def image(data: bytes) -> bytes:
    """Browsers cannot draw a TIFF, so a worker turns it into a PNG."""
    if data.startswith(_TIFF):
        return shared_pool().submit(_tiff_as_png, data).result()
    if not _WEB_IMAGE.match(data):
        raise UnreadableError("is no PNG, JPEG, GIF, WebP or TIFF image, and is not shown")
    return data


def _tiff_as_png(data: bytes) -> bytes:
    from PIL import Image

    png = io.BytesIO()
    with Image.open(io.BytesIO(data), formats=["TIFF"]) as picture:
        (picture if picture.mode in _PNG_MODES else picture.convert("RGB")).save(png, "PNG")
    return png.getvalue()


def audio(data: bytes) -> bytes:
    if not _WAV.match(data):
        raise UnreadableError("is no WAV file, and is not shown")
    return data


def text(data: bytes) -> str:
    if b"\0" in data:
        raise UnreadableError("is not UTF-8 text, and is not shown", "save it as UTF-8")
    return data.decode("utf-8-sig", "replace")


def hparams_table(hparams: Mapping[str, Hparam]) -> str:
    def cell(plain: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", plain).translate(_ENTITIES)

    rows = (f"| {cell(name)} | {cell(hparam_text(hparams[name]))} |" for name in sorted(hparams))
    return "\n".join(["| Name | Value |", "|---|---|", *rows])
