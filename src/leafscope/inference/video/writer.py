"""Writing H.264 video."""

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from leafscope.core.arrays import Pixels

_TICK = Fraction(1, 1000)


class VideoWriter:
    """Frames keep their own times. Written in fragments, so a crash leaves it playable."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._container: OutputContainer | None = None
        self._first_time = 0.0
        self._ticks = -1

    def write(self, pixels: Pixels, time: float) -> None:
        if self._container is None:
            self._container, self._first_time = self._open(*pixels.shape[:2]), time
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24" if pixels.ndim == 3 else "gray")
        self._ticks = max(self._ticks + 1, round((time - self._first_time) / _TICK))
        frame.pts, frame.time_base = self._ticks, _TICK
        self._container.mux(self._container.streams.video[0].encode(frame))

    def close(self) -> None:
        if self._container:
            with self._container as container:
                self._container = None
                container.mux(container.streams.video[0].encode(None))

    def _open(self, height: int, width: int) -> OutputContainer:
        layout = {"movflags": "frag_keyframe+empty_moov", "flush_packets": "1"}
        container = av.open(str(self._path.absolute()), "w", "mp4", container_options=layout)
        options = {"preset": "veryfast", "tune": "zerolatency", "g": "50"}
        stream = container.add_stream("libx264", rate=25, options=options)
        # H.264 needs even sides. The encoder scales each frame to these.
        codec = stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        return container


def write_video(path: Path, frames: Iterable[Pixels], fps: float) -> None:
    with closing(VideoWriter(path)) as writer:
        for index, pixels in enumerate(frames):
            writer.write(pixels, index / fps)
