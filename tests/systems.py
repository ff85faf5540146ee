"""What a test may not be able to do on Windows, or on ARM."""

import os
from contextlib import suppress

import pytest

from leafscope.inference.engines.choosing import usable_engines

IS_POSIX = os.name == "posix"

posix_only = pytest.mark.skipif(not IS_POSIX, reason="it sends signals, or deletes open files")
needs_openvino = pytest.mark.skipif(
    "openvino" not in usable_engines(), reason="OpenVINO is not used on this computer"
)


def link(path, target):
    with suppress(OSError):
        path.symlink_to(target, target.is_dir())
    if not path.is_symlink():
        pytest.skip("this system does not let a test make a link")
