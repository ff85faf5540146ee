"""Matching a model's classes to a dataset's by name. Their positions mean nothing."""

import re
import unicodedata
from collections.abc import Sequence

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message


def name_key(name: str) -> str:
    """Equal for `Leaf rust`, `leaf_rust` and `leaf-rust`."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", folded)


def match_names(model_names: Sequence[str], dataset_names: Sequence[str]) -> list[int | None]:
    """For each of the model's classes, its position in `dataset_names`, or None if it has none.

    It is an error if they share no class, or if a name fits two.
    """
    positions: list[int | None] = []
    for name in model_names:
        fitting = [i for i, other in enumerate(dataset_names) if other == name] or [
            i
            for i, other in enumerate(dataset_names)
            if name_key(other) == name_key(name) and other not in model_names
        ]
        if len(fitting) > 1 or (fitting and fitting[0] in positions):
            raise LeafscopeError(Message("datasets.ambiguous-class", name=name))
        positions.append(fitting[0] if fitting else None)
    if all(position is None for position in positions):
        raise LeafscopeError(
            Message("datasets.no-shared-class", found=model_names, labelled=dataset_names)
        )
    return positions
