"""Makes sure that bytes are of the kind that they were listed as, and fit for a browser."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from tb_multiformat.model.hparams import hparam_text
from tb_multiformat.model.notice import UnreadableError
from tb_multiformat.model.run import Hparam
from tb_multiformat.reading.workers.requests import for_request

_WEB_IMAGE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP", re.DOTALL)
_TIFF = (b"II*\0", b"MM\0*")
_WAV = re.compile(rb"RIFF.{4}WAVE", re.DOTALL)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")
_MARKUP = re.compile(r"[\\`*_\[\]|]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": " ", "\r": " "})


def image(data: bytes) -> bytes:
    """Browsers cannot draw a TIFF, so a worker turns it into a PNG."""
    if data.startswith(_TIFF):
        return for_request(partial(_tiff_as_png, data))
    if not _WEB_IMAGE.match(data):
        raise UnreadableError("is no PNG, JPEG, GIF, WebP or TIFF image, and is not shown")
    return data


def _tiff_as_png(data: bytes) -> bytes:
    from PIL import Image, TiffImagePlugin, UnidentifiedImageError

    try:
        tiff = Image.open(io.BytesIO(data), formats=["TIFF"])
    except UnidentifiedImageError:
        cause = "is a broken TIFF, or one of 64-bit or coloured floats, and is not shown"
        raise UnreadableError(cause, "save it as a PNG") from None
    picture: Image.Image = tiff
    if np.max(tiff.getexif().get(TiffImagePlugin.BITSPERSAMPLE, 1)) > 8:
        is_grey = len(tiff.getbands()) == 1
        picture = Image.fromarray(_stretched(np.asarray(tiff if is_grey else tiff.convert("RGB"))))
    png = io.BytesIO()
    (picture if picture.mode in _PNG_MODES else picture.convert("RGB")).save(png, "PNG")
    return png.getvalue()


def _stretched(pixels: np.ndarray) -> np.ndarray:
    """As 8 bits, from black at the least finite value to white at the greatest. NaN is black.

    Deep pictures seldom fill their range: fractions, or a camera's 12 bits in 16.
    """
    values = pixels.astype(np.float64)
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    levels = (values - low) / (high - low) if low < high else np.sign(values)
    return np.asarray(np.nan_to_num(levels).clip(0, 1) * 255 + 0.5, np.uint8)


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
