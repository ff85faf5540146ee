"""Telling whether a folder is on another machine."""

from functools import lru_cache
from pathlib import Path, PurePath

import psutil

_SHARED_KINDS = {"afpfs", "cifs", "fuse.sshfs", "nfs", "nfs4", "smb3", "smbfs", "webdav"}


@lru_cache(maxsize=16)
def is_on_network_share(folder: Path) -> bool:
    real = folder.resolve()  # On Windows, this turns a mapped drive into \\host\share.
    mounts = [m for m in psutil.disk_partitions(all=True) if real.is_relative_to(m.mountpoint)]
    # Of two mounts on one folder, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda m: len(PurePath(m.mountpoint).parts), default=None)
    return real.drive.startswith("\\\\") or bool(nearest and nearest.fstype in _SHARED_KINDS)
