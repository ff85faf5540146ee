"""Sources that wait for their reader, and so lose no frame: photos, video files and iterators."""

import hashlib
import itertools
import os
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from threading import Event

import av
import numpy as np
from av.container import InputContainer

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError, UnreadableImageError
from leafscope.core.images import read_image
from leafscope.core.photo_metadata import read_metadata
from leafscope.inference.video.frames import Frame, Item, SourceKind, Unreadable, own_copy

MAX_FRAME_PIXELS = 8192 * 8192
_USUAL_FPS = 25
_MISSING_SECONDS_ALLOWED = 0.5


def identity_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        facts = file.stat() if file.exists() else None
        digest.update(os.fsencode(file.resolve()))
        digest.update(repr(facts and (facts.st_size, facts.st_mtime_ns)).encode())
    return digest.hexdigest()


def upright(frame: av.VideoFrame) -> Pixels:
    """A phone stores its frames as the sensor lay, with a note of how to turn them."""
    pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
    return np.ascontiguousarray(pixels, np.uint8)


class PhotoSource:
    kind: SourceKind = "photos"

    def __init__(self, paths: Sequence[Path], label: str) -> None:
        self._paths = paths
        self.label = label
        self.identity: str | None = identity_of(paths)
        self.length: int | None = len(paths)

    def read(self, stop: Event, skip: int = 0) -> Generator[Item, None, None]:
        for index, path in enumerate(self._paths[skip:], skip):
            if stop.is_set():
                return
            try:
                pixels, taken = read_image(path), read_metadata(path).taken
                yield Frame(pixels, index, clock=_as_clock(taken), image=str(path))
            except UnreadableImageError as error:
                yield Unreadable(index, str(error))


class VideoFileSource:
    kind: SourceKind = "video"

    def __init__(self, path: Path, start: datetime | None = None) -> None:
        self._path = path
        self.label = str(path)
        with self._open() as container:
            self.length: int | None = container.streams.video[0].frames or None
            start = start or _time_made(container)
        self._start = _as_clock(start)
        self.identity: str | None = f"{identity_of([path])} {self._start}"

    def read(self, stop: Event, skip: int = 0) -> Generator[Item, None, None]:
        index, seconds = 0, 0.0
        previous: float | None = None
        is_damaged = False
        with self._open() as container:
            interval = 1 / float(container.streams.video[0].guessed_rate or _USUAL_FPS)
            for frame in _decode(container):
                if stop.is_set():
                    return
                if frame is None:
                    if not is_damaged and index >= skip:
                        yield Unreadable(
                            index, f"{self.label}: cut off or damaged at {seconds:.1f} s"
                        )
                    is_damaged = True
                    continue
                is_damaged = False
                # Raw streams have no times, and in joined recordings they start again.
                now = None if frame.pts is None else frame.time
                if index:
                    has_step = now is not None and previous is not None and now > previous
                    seconds += (now or 0) - (previous or 0) if has_step else interval
                previous = now
                if index >= skip:
                    clock = None if self._start is None else self._start + seconds
                    yield Frame(upright(frame), index, seconds, clock)
                index += 1
        if not index:
            raise LeafscopeError(f"{self.label}: no frame of this video can be read")

    def _open(self) -> InputContainer:
        # A playlist posing as a video must not be able to open a connection.
        options = {"protocol_whitelist": "file", "max_pixels": str(MAX_FRAME_PIXELS)}
        try:
            container = av.open(
                str(self._path.absolute()), options=options, metadata_errors="replace"
            )
        except av.FFmpegError as error:
            raise LeafscopeError(
                f"{self.label}: not a readable video ({error.strerror})"
            ) from error
        try:
            check_video(container, self.label)
        except LeafscopeError:
            container.close()
            raise
        return container


def check_video(container: InputContainer, label: str) -> None:
    videos = container.streams.video
    # FFmpeg would play a text file as a terminal's screen.
    if not videos or videos[0].codec_context is None or container.format.name == "tty":
        raise LeafscopeError(f"{label}: holds no video")
    if videos[0].width * videos[0].height > MAX_FRAME_PIXELS:
        raise LeafscopeError(f"{label}: its frames are larger than the limit of 8192 × 8192")


def _decode(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """Every frame that can be had, with None wherever some are damaged or missing."""
    video = container.streams.video[0]
    reached = 0.0
    try:
        # All streams, because the stated duration may be the sound's.
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                reached = max(
                    reached, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                )
            if packet.stream is not video:
                continue
            try:
                frames = video.decode(packet)
            except av.FFmpegError:
                yield None
                continue
            for frame in frames:
                yield frame
                if frame.is_corrupt:
                    yield None
    except av.FFmpegError:
        yield from video.decode(None)
        yield None
    if reached and reached < (container.duration or 0) / av.time_base - _MISSING_SECONDS_ALLOWED:
        yield None


def _time_made(container: InputContainer) -> datetime | None:
    with suppress(KeyError, ValueError):
        return datetime.fromisoformat(container.metadata["creation_time"].replace("Z", "+00:00"))
    return None


def _as_clock(moment: datetime | None) -> float | None:
    # A recorder whose clock was never set says 1904 or 1970.
    return moment.timestamp() if moment and 1980 < moment.year < 3000 else None


class ArraySource:
    """Every frame of an iterable. Without `fps`, each is timed as it arrives."""

    kind: SourceKind = "video"
    identity: str | None = None
    length: int | None = None

    def __init__(
        self, arrays: Iterable[Pixels], *, fps: float | None = None, label: str = "frames"
    ) -> None:
        self._arrays = arrays
        self._fps = fps
        self.label = label

    def read(self, stop: Event, skip: int = 0) -> Generator[Item, None, None]:
        began = time.monotonic()
        for index, array in enumerate(itertools.islice(self._arrays, skip, None), skip):
            if stop.is_set():
                return
            if self._fps:
                yield Frame(own_copy(array), index, index / self._fps)
            else:
                yield Frame(own_copy(array), index, time.monotonic() - began, time.time())
