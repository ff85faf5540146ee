"""The pixel formats. tests/belt/test_plant.py reads a camera."""

import ctypes

import numpy as np
import pytest

from leafscope.inference.video import genicam
from leafscope.inference.video.genicam import RawFrame, pixels_of

COLOUR = {"R": 200, "G": 120, "B": 30}


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize("mosaic", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_a_bayer_format_is_named_for_its_first_two_pixels(mosaic, bits):
    cell = np.reshape([COLOUR[letter] << bits - 8 for letter in mosaic], (2, 2))
    data = np.tile(cell, (3, 4)).astype("u1" if bits == 8 else "<u2").tobytes()
    pixels = pixels_of(RawFrame(data, 8, 6, f"Bayer{mosaic[:2]}", bits))
    assert pixels.shape == (6, 8, 3) and (pixels == (200, 120, 30)).all()


def test_mono_and_bgr_become_rgb():
    assert pixels_of(RawFrame(b"\xff\x03", 1, 1, "Mono", 10)).tolist() == [[[255] * 3]]
    assert pixels_of(RawFrame(b"\1\2\3", 1, 1, "BGR", 8)).tolist() == [[[3, 2, 1]]]


@pytest.mark.parametrize(("size", "is_kept"), [(96, True), (100, True), (95, False), (0, False)])
def test_a_frame_that_comes_short_counts_as_lost(monkeypatch, size, is_kept):
    data = ctypes.create_string_buffer(100)

    def call(name, _, length=None):
        if name == "buffer_get_data":
            length._obj.value = size
            return ctypes.addressof(data)
        return {"status": 0, "width": 8, "height": 6}[name.rpartition("_")[2]]

    monkeypatch.setattr(genicam, "call", call)
    assert bool(genicam._copied(1, "Mono", 12)) == is_kept
