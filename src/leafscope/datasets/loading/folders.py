"""What the names of a dataset's folders mean."""

import re
from collections.abc import Iterable

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "训练集"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "验证集"), "val"),
    **dict.fromkeys(("test", "testing", "测试集"), "test"),
}
_KIND_WORDS = frozenset(
    {"image", "images", "img", "imgs", "jpegimages", "photos", "data", "set", "obj"}
    | {"label", "labels", "annotation", "annotations", "instances", "xml", "xmls", "txt", "json"}
)


def _telling_words(name: str) -> list[str]:
    return [word for word in re.split(r"[\s_.-]+", name.casefold()) if word not in _KIND_WORDS]


def split_named(name: str) -> str | None:
    """`val` for `valid`, `Val2017` or `instances_val`, but nothing for `test_plot`."""
    words = _telling_words(name)
    return _SPLIT_WORDS.get(re.sub(r"20\d\d$", "", words[0])) if len(words) == 1 else None


def split_in(names: Iterable[str]) -> str | None:
    """The split that the innermost of these folders names."""
    return next(filter(None, map(split_named, reversed(list(names)))), None)


def is_structural(name: str) -> bool:
    """Whether a folder is there for the format's sake, and says nothing about its photos."""
    return not _telling_words(name) or split_named(name) is not None


def place_of(folders: Iterable[str]) -> tuple[str, ...]:
    """Equal for the folders of a photo and of its label: `images/val` and `labels/val`."""
    return tuple(split_named(name) or name.casefold() for name in folders if _telling_words(name))
