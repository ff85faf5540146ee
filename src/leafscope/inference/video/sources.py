"""From what a user types to a source of frames."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.core.images import find_images, is_image_name
from leafscope.inference.video.addresses import looks_like_address, split_address, without_secrets
from leafscope.inference.video.frames import Source
from leafscope.inference.video.live import CameraLostError, LiveSource
from leafscope.inference.video.recordings import (
    ArraySource,
    PhotoSource,
    VideoFileSource,
    check_video,
    upright,
)

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_TIMEOUT_SECONDS = 5
_STREAM_OPTIONS = {
    "protocol_whitelist": "tcp,tls,http,https,rtp,crypto",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "tls_verify": "1",
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}


def open_source(*given: str | Path | Iterable[Pixels], start: datetime | None = None) -> Source:
    """Photos and folders, or one video file, camera number, stream address or iterable of arrays.

    `start` is when a video file's first frame was taken, if not as the file says.
    """
    names = [os.fspath(each) for each in given if isinstance(each, str | Path)]
    # os.path, because Path.exists raises on a name that is too long, and quotes it.
    absent = [name for name in names if not os.path.exists(name)]  # noqa: PTH110
    if len(given) > 1 and (len(names) < len(given) or any(map(looks_like_address, absent))):
        raise LeafscopeError("give one camera or stream at a time")
    source: Source
    if not isinstance(given[0], str | Path):
        source = ArraySource(given[0])
    elif absent and looks_like_address(names[0]):
        parts = split_address(names[0], _SCHEMES)
        label = without_secrets(parts)
        source = LiveSource(partial(_stream, parts.geturl(), label), upright, label)
    elif len(names) == 1 and _is_camera(names[0], exists=not absent):
        source = LiveSource(partial(_usb_camera, names[0]), _from_bgr, f"camera {names[0]}")
    else:
        source = _open_files([Path(name) for name in names], start)
    if start and not isinstance(source, VideoFileSource):
        raise LeafscopeError("--start is for a video file; other sources carry their own time")
    return source


def _open_files(paths: list[Path], start: datetime | None) -> Source:
    if len(paths) == 1 and paths[0].is_file() and not is_image_name(paths[0]):
        return VideoFileSource(paths[0], start)
    photos = find_images(paths)
    label = str(paths[0]) + (f" and {len(paths) - 1} more" if paths[1:] else "")
    if not photos:
        raise LeafscopeError(f"{label}: no photos here. For a video, name its file")
    return PhotoSource(photos, label)


def _is_camera(name: str, *, exists: bool) -> bool:
    is_number = not exists and re.fullmatch(r"[0-9]{1,2}", name)
    return bool(is_number) or name.startswith(("/dev/video", "/dev/v4l/"))


def _stream(address: str, label: str) -> Iterator[av.VideoFrame]:
    # PyAV's errors quote the address, so only their `strerror` may leave this function.
    try:
        with av.open(
            address, options=_STREAM_OPTIONS, timeout=_TIMEOUT_SECONDS, metadata_errors="replace"
        ) as container:
            if not container.streams.video:
                raise CameraLostError("the stream holds no video")
            check_video(container, label)
            if container.duration:
                # Reconnecting would play it, and count it, again and again.
                raise LeafscopeError(
                    f"{label} is a recording, not a live stream: download it first"
                )
            for packet in container.demux(video=0):
                try:
                    yield from container.streams.video[0].decode(packet)
                except av.InvalidDataError:
                    continue  # Usual until the first key frame.
    except av.error.HTTPClientError as error:
        raise LeafscopeError(f"{label}: {error.strerror}") from None
    except av.ExitError:
        raise CameraLostError("the camera did not answer") from None
    except av.FFmpegError as error:
        raise CameraLostError(error.strerror or "the connection failed") from None


def _usb_camera(name: str) -> Iterator[Pixels]:
    capture = (
        cv2.VideoCapture(int(name)) if name.isdigit() else cv2.VideoCapture(name, cv2.CAP_V4L2)
    )
    try:
        if not capture.isOpened():
            raise LeafscopeError(f"camera {name} is not connected, or another program is using it")
        while (result := capture.read())[0]:
            yield np.asarray(result[1], np.uint8)
    finally:
        capture.release()


def _from_bgr(pixels: Pixels) -> Pixels:
    return np.ascontiguousarray(pixels[..., ::-1])
