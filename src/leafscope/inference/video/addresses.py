"""Stream addresses, and how to show one without its password."""

import re
from urllib.parse import SplitResult, urlsplit

from leafscope.core.errors import LeafscopeError

# Cameras take passwords under many names, so a query keeps only the values that choose a picture.
_HARMLESS_KEYS = frozenset(
    {"action", "camera", "channel", "chn", "fps", "profile", "resolution", "src", "stream"}
    | {"cam", "ch", "id", "streamprofile", "subtype", "videocodec"}
)
_SECRET_IN_PATH = re.compile(r"(?i)((?:pass\w*|pwd|pas|token|key|secret|auth)[=:]).*")
_CHANNEL = re.compile(r"(?i)[_&](?:channel|stream)=\d{1,2}(?=[_&.]|$)")


def looks_like_address(text: str) -> bool:
    """Mistyped ones too, so that "no such file" never repeats a password."""
    return bool(re.search(r"^\w{2,}:|://|:[^\\/].*@|\?.*=", text))


def split_address(address: str, schemes: tuple[str, ...]) -> SplitResult:
    """Parse an address. No error repeats any of it."""
    try:
        parts = urlsplit(address.strip())
        is_clear = parts.hostname and parts.port != 0 and "#" not in address
    except ValueError:
        is_clear = False
    if not is_clear or parts.scheme not in schemes or "@" in parts.path + parts.query:
        raise LeafscopeError(
            f"an address must read {schemes[0]}://[user:password@]host[:port]/path, and start "
            f"with one of {', '.join(schemes)}. In a password, write @ as %40, / as %2F, "
            "? as %3F and # as %23"
        )
    return parts


def without_secrets(parts: SplitResult) -> str:
    def hide_in_path(secret: re.Match[str]) -> str:
        return f"{secret[1]}***{''.join(_CHANNEL.findall(secret[0]))}"

    def hide_in_query(pair: str) -> str:
        key, has_value, value = pair.partition("=")
        if key.lower() in _HARMLESS_KEYS and re.fullmatch(r"[\w.-]*", value):
            return pair
        return f"{key}=***" if has_value else "***"

    path = _SECRET_IN_PATH.sub(hide_in_path, parts.path)
    query = "?" + "&".join(map(hide_in_query, parts.query.split("&"))) if parts.query else ""
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}{query}"
