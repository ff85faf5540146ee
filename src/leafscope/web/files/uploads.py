"""Files sent by a browser, streamed to disk. They are temporary until a survey keeps them."""

import asyncio
import itertools
import os
import shutil
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from starlette.requests import Request

from leafscope.core.errors import LeafscopeError
from leafscope.web.errors import BusyError, DiskFullError, NotFoundError, TooLargeError
from leafscope.web.queues import Places

_MOST_AT_ONCE = 32
_MOST_UPLOADS = 1000
_SILENCE_SECONDS = 60
_KEPT_SECONDS = 24 * 3600
_LONGEST_NAME_BYTES = 200
_LEAST_FREE_BYTES = 500 * 10**6


@dataclass(frozen=True)
class Limits:
    file_mb: float = 500
    total_gb: float = 100
    files: int = 10_000


@dataclass
class Upload:
    """The files that one visit to a page sends."""

    id: str
    folder: Path
    size: int = 0
    names: set[str] = field(default_factory=set)
    """In lower case, since many disks do not tell the cases apart."""

    def file(self, name: str) -> Path:
        if name.lower() not in self.names or not (self.folder / name).is_file():
            raise NotFoundError(f"{name}: no such file in this upload")
        return self.folder / name

    def explain(self, error: LeafscopeError) -> LeafscopeError:
        """The same error, naming files as their sender knows them."""
        plain = str(error).replace(f"{self.folder}{os.sep}", "")
        return error if plain == str(error) else LeafscopeError(plain)


class Uploads:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder, self.limits = folder, limits
        self._open: dict[str, Upload] = {}
        self._places = Places(_MOST_AT_ONCE)
        folder.mkdir(parents=True, exist_ok=True)

    def begin(self) -> Upload:
        self._sweep()
        if len(self._open) >= _MOST_UPLOADS:
            raise BusyError
        name = uuid.uuid4().hex
        (self._folder / name).mkdir()
        upload = self._open[name] = Upload(name, self._folder / name)
        return upload

    def find(self, upload_id: str) -> Upload:
        if upload := self._open.get(upload_id):
            return upload
        raise NotFoundError("these photos are no longer on the server. Reload the page")

    async def receive(self, upload: Upload, name: str, request: Request) -> Path:
        """Save the request's body. A name that is taken gets a number."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise LeafscopeError("send the file itself as the body: curl --data-binary @FILE")
        self._check(upload, int(request.headers.get("content-length", 0)))
        with self._places.take():
            file = self._claim_name(upload, name)
            draft, size = file.with_name(f".{uuid.uuid4().hex}"), 0
            try:
                with draft.open("wb") as written:
                    async for chunk in _chunks(request):
                        self._check(upload, size + len(chunk))
                        size += await asyncio.to_thread(written.write, chunk)
                # Others may have arrived meanwhile.
                self._check(upload, size)
                draft.replace(file)
            except BaseException:
                upload.names.discard(file.name.lower())
                draft.unlink(missing_ok=True)
                raise
        upload.size += size
        return file

    def keep(self, upload: Upload, folder: Path) -> None:
        """Move its files into `folder`, which is new and empty."""
        for file in upload.folder.iterdir():
            if not file.name.startswith("."):
                file.rename(folder / file.name)
        self.discard(upload)

    def discard(self, upload: Upload) -> None:
        self._open.pop(upload.id, None)
        shutil.rmtree(upload.folder, ignore_errors=True)

    def close(self) -> None:
        for upload in list(self._open.values()):
            self.discard(upload)

    def _check(self, upload: Upload, size: int) -> None:
        if size > self.limits.file_mb * 1e6:
            raise TooLargeError(f"a file may be {self.limits.file_mb:g} MB at most")
        if upload.size + size > self.limits.total_gb * 1e9:
            raise TooLargeError(f"an upload may be {self.limits.total_gb:g} GB at most")

    def _claim_name(self, upload: Upload, name: str) -> Path:
        # Windows' rules know both kinds of slash, and drives.
        is_plain = PureWindowsPath(name).name == name and name[:1] not in ("", ".")
        if not is_plain or min(name) < " " or len(name.encode()) > _LONGEST_NAME_BYTES:
            raise LeafscopeError("a file's name must be short, not hidden, and without a folder")
        if len(upload.names) >= self.limits.files:
            raise TooLargeError(f"an upload may hold {self.limits.files} files at most")
        if shutil.disk_usage(self._folder).free < _LEAST_FREE_BYTES + self.limits.file_mb * 1e6:
            raise DiskFullError("the server's disk is nearly full. Make room, and try again")
        wanted = upload.folder / name
        numbered = (wanted.with_stem(f"{wanted.stem} ({n})") for n in itertools.count(2))
        candidates = itertools.chain([wanted], numbered)
        file = next(file for file in candidates if file.name.lower() not in upload.names)
        upload.names.add(file.name.lower())
        return file

    def _sweep(self) -> None:
        """Also of what a crash left behind."""
        for folder in self._folder.glob("[0-9a-f]" * 32):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                    self.discard(Upload(folder.name, folder))


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(stream, b""), _SILENCE_SECONDS):
            yield chunk
    except asyncio.TimeoutError as error:
        raise LeafscopeError("the upload stalled. Send it again") from error
