"""The web application: routes, assets, the guard, and what each kind of error answers."""

import mimetypes
import sqlite3
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles

from leafscope.core.errors import LeafscopeError
from leafscope.web.access import Access, Guard
from leafscope.web.errors import RefusalError
from leafscope.web.rendering import problem
from leafscope.web.routes import belt, models, photos, runs, scout, survey, system
from leafscope.web.schemas import Problem
from leafscope.web.station import Station


def create_app(station: Station, access: Access) -> FastAPI:
    app = FastAPI(
        title="leafscope",
        version=version("leafscope"),
        description="Detection and records. Where the server has a token, send it as "
        "`Authorization: Bearer TOKEN`.",
        # These two pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        # Or else an environment variable could have FastAPI report each request somewhere.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        responses={"4XX": {"model": Problem}, 503: {"model": Problem, "description": "Busy"}},
    )
    app.state.station = station
    for module in (photos, survey, scout, belt, runs, models, system):
        app.include_router(module.api, prefix="/api", tags=[module.__name__.rpartition(".")[2]])
    for module in (photos, survey, scout, belt, models, system):
        app.include_router(module.pages, include_in_schema=False)
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    refused = LeafscopeError, HTTPException, RequestValidationError, ClientDisconnect
    for kind in (*refused, OSError, sqlite3.OperationalError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, access=access)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case RefusalError():
            return problem(request, error.status, str(error))
        case LeafscopeError() | ClientDisconnect():
            return problem(request, 400, str(error))
        case HTTPException():
            return problem(request, error.status_code, error.detail)
        case RequestValidationError():
            faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
            return problem(request, 422, "; ".join(faults))
    return problem(request, 500, str(error))
