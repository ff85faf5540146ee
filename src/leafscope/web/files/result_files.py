"""The files of a run's folder that may be served. The store names the folder, never a request."""

import re
import shutil
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from leafscope.core.messages import Message
from leafscope.web.errors import NotFoundError

_SNAPSHOT = re.compile(r"snapshots/(\w[\w-]*/)?bunch-[0-9]+\.jpg")
_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def own_file(folder: Path | None, name: str) -> Path | None:
    """None where it is absent, or is a link to somewhere else."""
    if folder is None:
        return None
    file = folder.resolve() / name
    return file if file.is_file() and file.resolve() == file else None


def downloads_in(folder: Path | None, names: Collection[str]) -> list[str]:
    return [name for name in names if own_file(folder, name)]


def serve_result(folder: Path | None, name: str, names: Collection[str]) -> FileResponse:
    is_result = name in names or _SNAPSHOT.fullmatch(name)
    file = own_file(folder, name) if is_result else None
    if file is None:
        raise NotFoundError(Message("web.no-such-result"))
    if file.suffix == ".html":
        return FileResponse(file, headers={"content-security-policy": _REPORT_POLICY})
    return FileResponse(file, filename=None if file.suffix == ".jpg" else name)


def serve_written(name: str, write: Callable[[Path], object]) -> FileResponse:
    """A file that `write` makes now, in the folder that it is given. It goes once it is sent."""
    folder = Path(tempfile.mkdtemp(prefix="leafscope-"))
    try:
        write(folder)
        response = serve_result(folder, name, [name])
    except BaseException:
        shutil.rmtree(folder)
        raise
    response.background = BackgroundTask(shutil.rmtree, folder)
    return response
