"""Which language a browser wants."""

from starlette.requests import Request

from leafscope.core.catalogues import LANGUAGES, Language

COOKIE = "leafscope-language"


def language_of(request: Request) -> Language:
    wishes = (
        request.query_params.get("language"),
        request.cookies.get(COOKIE),
        request.headers.get("accept-language", "")[:2].lower(),
    )
    return next((known for wish in wishes for known in LANGUAGES if wish == known), "en")
