"""Users' text files, in whatever encoding their programs saved them."""

import chardet


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    return data.decode(encoding or "utf-8", errors="replace")
