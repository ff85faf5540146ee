"""English and Chinese. The English text is the key to `languages/zh.json`.

Its `phrases` are the templates' own. Its `messages` are what the jobs say, with `{}` wherever
they put a name or a number. A message that it lacks stays in English.
"""

import json
import re
from functools import cache
from pathlib import Path

from starlette.requests import Request

LANGUAGES = ("en", "zh")
COOKIE = "leafscope-language"
_LONGEST_MESSAGE = 1000


@cache
def chinese() -> dict[str, dict[str, str]]:
    file = Path(__file__).with_name("languages") / "zh.json"
    sections: dict[str, dict[str, str]] = json.loads(file.read_text(encoding="utf-8"))
    return sections


def language_of(request: Request) -> str:
    wishes = (
        request.query_params.get("language"),
        request.cookies.get(COOKIE),
        request.headers.get("accept-language", "")[:2].lower(),
    )
    return next((wish for wish in wishes if wish in LANGUAGES), None) or "en"


def phrase(language: str, english: str, /, **values: object) -> str:
    text = chinese()["phrases"].get(english, english) if language == "zh" else english
    return text.format(**values) if values else text


def message(language: str, english: str) -> str:
    if language == "zh" and len(english) <= _LONGEST_MESSAGE:
        for pattern, translation in _patterns():
            if match := pattern.fullmatch(english):
                return translation.format(*match.groups())
    return english


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile("(.+?)".join(map(re.escape, english.split("{}")))), translation)
        for english, translation in chinese()["messages"].items()
    ]
