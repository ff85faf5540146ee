"""An industrial camera as a live source: `genicam://CAMERA?exposure=2000&gain=6`."""

import ctypes
import math
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qsl, unquote

import cv2
import numpy as np
from pydantic import Field

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message, verbatim
from leafscope.core.settings import Settings
from leafscope.inference.video.aravis import AravisError, call, library, release
from leafscope.inference.video.frames import own_copy
from leafscope.inference.video.live import CameraLostError, LiveSource

SCHEME = "genicam://"
_FORMAT = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG)|RGB|BGR)(8|10|12|14|16)(?:(?<=[RGB]8)Packed)?")
_DEMOSAICING = {
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
}
_BUFFERS = 6
_TIMEOUT_SECONDS = 3
_CONTINUOUS, _CHECK_RANGES, _WHOLE = 0, 1, 0


class Wanted(Settings):
    """What is not given stays as the camera has it."""

    exposure: float | None = Field(default=None, gt=0)
    """In microseconds."""
    gain: float | None = None
    fps: float | None = Field(default=None, gt=0)
    format: str | None = None


@dataclass(frozen=True)
class RawFrame:
    data: bytes
    width: int
    height: int
    layout: str
    bits: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, self.width, 3)[: 3 if self.layout in ("RGB", "BGR") else 2]

    @property
    def is_whole(self) -> bool:
        return 0 < math.prod(self.shape) * math.ceil(self.bits / 8) <= len(self.data)


def open_genicam(address: str) -> LiveSource[RawFrame]:
    """With no camera named, the first that is found."""
    name, _, query = address.strip()[len(SCHEME) :].partition("?")
    name = unquote(name).rstrip("/")
    wanted = Wanted.load(**dict(parse_qsl(query, keep_blank_values=True)))
    library()
    return LiveSource(partial(_frames, name, wanted), pixels_of, SCHEME + name)


def pixels_of(raw: RawFrame) -> Pixels:
    values = np.frombuffer(raw.data, "u1" if raw.bits == 8 else "<u2", math.prod(raw.shape))
    pixels = (values.reshape(raw.shape) >> raw.bits - 8).astype(np.uint8)
    if raw.layout in _DEMOSAICING:
        return np.asarray(cv2.cvtColor(pixels, _DEMOSAICING[raw.layout]), np.uint8)
    return own_copy(pixels, bgr=raw.layout == "BGR")


def _frames(name: str, wanted: Wanted) -> Iterator[RawFrame]:
    """Set up at every connection, since a camera forgets all when its power fails."""
    with ExitStack() as stack:
        try:
            camera = call("camera_new", name.encode() or None)
            stack.callback(release, camera)
            layout, bits = _set_up(camera, wanted, SCHEME + name)
            stream = call("camera_create_stream", camera, None, None)
            stack.callback(release, stream)
            payload = call("camera_get_payload", camera)
            for _ in range(_BUFFERS):
                call("stream_push_buffer", stream, call("buffer_new_allocate", payload))
            call("camera_start_acquisition", camera)
        except AravisError as error:
            about = {"camera": SCHEME + name, "detail": verbatim(str(error))}
            raise LeafscopeError(Message("video.genicam-refused", **about)) from None
        stack.callback(_stop, camera)
        whole_at, trouble = time.monotonic(), "video.no-answer"
        while time.monotonic() - whole_at < _TIMEOUT_SECONDS:
            if buffer := call("stream_timeout_pop_buffer", stream, 200_000):
                raw = _copied(buffer, layout, bits)
                call("stream_push_buffer", stream, buffer)
                trouble = "video.no-answer" if raw else "video.genicam-packets"
                if raw:
                    whole_at = time.monotonic()
                    yield raw
        raise CameraLostError(Message(trouble))


def _set_up(camera: int, wanted: Wanted, label: str) -> tuple[str, int]:
    call("camera_set_range_check_policy", camera, _CHECK_RANGES)
    call("camera_set_acquisition_mode", camera, _CONTINUOUS)
    for setter, value in (
        ("pixel_format_from_string", wanted.format and wanted.format.encode()),
        ("frame_rate", wanted.fps),
        ("exposure_time", wanted.exposure),
        ("gain", wanted.gain),
    ):
        if value is not None:
            call(f"camera_set_{setter}", camera, value)
    name = call("camera_get_pixel_format_as_string", camera).decode()
    if not (found := _FORMAT.fullmatch(name)):
        raise LeafscopeError(Message("video.genicam-format", camera=label, name=name))
    return found[1], int(found[2])


def _copied(buffer: int, layout: str, bits: int) -> RawFrame | None:
    """None for a frame of which packets were lost."""
    if call("buffer_get_status", buffer) != _WHOLE:
        return None
    size = ctypes.c_size_t()
    start = call("buffer_get_data", buffer, ctypes.byref(size))
    width, height = (call(f"buffer_get_image_{side}", buffer) for side in ("width", "height"))
    raw = RawFrame(ctypes.string_at(start, size.value), width, height, layout, bits)
    # On a busy computer, Aravis can call a frame whole that has come short.
    return raw if raw.is_whole else None


def _stop(camera: int) -> None:
    with suppress(AravisError):  # It may be gone.
        call("camera_stop_acquisition", camera)
