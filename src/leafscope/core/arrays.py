"""The kinds of array that are passed around."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message

Pixels: TypeAlias = NDArray[np.uint8]
"""An RGB picture: height × width × 3."""

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def as_rgb(array: Pixels) -> Pixels:
    """A caller's grey or RGB picture, checked."""
    array = np.asarray(array)
    is_grey = array.ndim == 2 or array.shape[2:] == (1,)
    if array.dtype != np.uint8 or not array.size or not (is_grey or array.shape[2:] == (3,)):
        raise LeafscopeError(
            Message("files.wrong-array", kind=array.dtype.name, shape=str(array.shape))
        )
    return np.asarray(cv2.cvtColor(array, cv2.COLOR_GRAY2RGB), np.uint8) if is_grey else array
