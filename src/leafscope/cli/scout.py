"""`leafscope scout`."""


def scout() -> None:
    raise NotImplementedError
