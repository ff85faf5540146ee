"""Turning templates, records and refusals into responses."""

import json

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from leafscope.core.messages import Message, Voice
from leafscope.core.templating import environment
from leafscope.web.language import COOKIE, language_of

COOKIE_SECONDS = 400 * 24 * 3600
# The jobs' own templates and style sheets hold the drawings that their reports and the page share.
PACKAGES = ("leafscope.web", "leafscope.survey", "leafscope.scout", "leafscope.belt")


class Json(JSONResponse):
    def render(self, content: object) -> bytes:
        # As ASCII, because a file's name may hold bytes that are not UTF-8.
        return json.dumps(content, allow_nan=False).encode()


def voice_of(request: Request) -> Voice:
    return Voice(language_of(request), "page")


def page(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    language = language_of(request)
    address = request.url.remove_query_params("token")
    other = address.include_query_params(language="en" if language == "zh" else "zh")
    filled = environment(voice_of(request), *PACKAGES).get_template(template)
    text = filled.render(values, switch=f"?{other.query}")
    response = HTMLResponse(text.encode(errors="replace"), status)
    if "language" in request.query_params:
        response.set_cookie(COOKIE, language, COOKIE_SECONDS)
    return response


def problem(request: Request, status: int, message: Message | str) -> Response:
    """A page for a person, or `{"detail": …, "code": …}` for a program."""
    message = Message.from_json(message)
    detail = voice_of(request).say(message)
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        return page(request, "problem.html", status, detail=detail)
    headers = {"retry-after": "5"} if status == 503 else None
    return Json({"detail": detail, "code": message.code}, status, headers)
