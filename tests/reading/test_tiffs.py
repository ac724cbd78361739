"""Browsers draw no TIFF, so each is served as a PNG that shows what it holds."""

import io

import numpy as np
import pytest
from PIL import Image

from tb_multiformat.model.notice import UnreadableError
from tb_multiformat.reading.media import content

RAMP = np.array([[0, 1], [2, 5]])


def drawn(pixels):
    saved = io.BytesIO()
    Image.fromarray(pixels).save(saved, "TIFF")
    return np.asarray(Image.open(io.BytesIO(content.image(saved.getvalue())), formats=["PNG"]))


@pytest.mark.parametrize(
    "pixels",
    [
        (RAMP / 5).astype(np.float32),
        (RAMP * 1e-6 - 3e-6).astype(np.float32),
        (RAMP * 800 + 50).astype(np.uint16),
        (RAMP * 800).astype(">u2"),
        (RAMP * 400 - 1000).astype(np.int32),
    ],
    ids=lambda pixels: pixels.dtype.str,
)
def test_more_than_8_bits_are_scaled_from_black_to_white(pixels):
    assert drawn(pixels).tolist() == [[0, 51], [102, 255]]


def test_8_bits_keep_their_levels():
    assert drawn((RAMP + 100).astype(np.uint8)).tolist() == [[100, 101], [102, 105]]


def test_nan_and_infinity_do_not_set_the_scale():
    pixels = np.array([[np.nan, np.inf, -np.inf, 2, 3, 7]], np.float32)
    assert drawn(pixels).tolist() == [[0, 255, 0, 0, 51, 255]]


@pytest.mark.parametrize(("value", "level"), [(0, 0), (1, 255), (np.nan, 0)])
def test_an_empty_mask_is_black_and_a_full_one_white(value, level):
    assert drawn(np.full((1, 2), value, np.float32)).tolist() == [[level, level]]


def test_a_tiff_that_cannot_be_decoded_says_what_to_do():
    with pytest.raises(UnreadableError, match="broken TIFF"):
        content.image(b"II*\0" + bytes(40))
