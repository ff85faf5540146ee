"""Turning templates, records and refusals into responses."""

import json
from datetime import datetime
from functools import cache, partial
from pathlib import PurePath

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from leafscope.web import charts
from leafscope.web.language import COOKIE, language_of, message, phrase

COOKIE_SECONDS = 400 * 24 * 3600
_UNKNOWN = "–"


class Json(JSONResponse):
    def render(self, content: object) -> bytes:
        # As ASCII, because a file's name may hold bytes that are not UTF-8.
        return json.dumps(content, allow_nan=False).encode()


def page(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    language = language_of(request)
    address = request.url.remove_query_params("token")
    other = address.include_query_params(language="en" if language == "zh" else "zh")
    text = _environment(language).get_template(template).render(values, switch=f"?{other.query}")
    response = HTMLResponse(text.encode(errors="replace"), status)
    if "language" in request.query_params:
        response.set_cookie(COOKIE, language, COOKIE_SECONDS)
    return response


def problem(request: Request, status: int, detail: str) -> Response:
    """A page for a person, or `{"detail": …}` for a program."""
    detail = message(language_of(request), detail)
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        return page(request, "problem.html", status, detail=detail)
    return Json({"detail": detail}, status, {"retry-after": "5"} if status == 503 else None)


@cache
def _environment(language: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("leafscope.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(_=partial(phrase, language), language=language, charts=charts)
    environment.filters.update(
        said=partial(message, language),
        number=_number,
        percent=_percent,
        moment=_moment,
        last_name=lambda path: PurePath(path).name,
    )
    return environment


def _number(value: float | None, digits: int = 0) -> str:
    return _UNKNOWN if value is None else f"{value:,.{digits}f}"


def _percent(share: float | None) -> str:
    return _UNKNOWN if share is None else f"{share:.1%}"


def _moment(when: float | str | None, form: str = "%Y-%m-%d %H:%M") -> str:
    """Of Unix time or ISO 8601."""
    if when is None:
        return _UNKNOWN
    moment = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when)
    return moment.strftime(form)
