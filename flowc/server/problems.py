"""How a refusal becomes a status and a sentence."""

from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from flowc.engine.errors import Conflict, Refused, StoreError
from flowc.engine.stores.protocol import RunInfo, Store
from flowc.server.bodies import Problem

_MEANINGS = {
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is not allowed, or the server is read-only.",
    404: "There is no such run.",
    409: "The run is not in a state to take this.",
    413: "The body is too large.",
    422: "Bad input. Nothing was changed.",
    501: "An extra is not installed.",
    503: "The store cannot be used just now.",
}
_MOST_LISTED = 5


def described(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


def known_run(store: Store, run_id: str) -> RunInfo:
    if info := store.info(run_id):
        return info
    raise HTTPException(404, f"there is no run {run_id:.200}")


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(Refused)
    async def refused(_: Request, error: Refused) -> JSONResponse:
        status = 409 if isinstance(error, Conflict) else 422
        return JSONResponse(
            {"detail": str(error)}, 503 if isinstance(error, StoreError) else status
        )

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        problems = (
            f"{'.'.join(map(str, each['loc'])):.200}: {each['msg']}"
            for each in error.errors()[:_MOST_LISTED]
        )
        return JSONResponse({"detail": "; ".join(problems)}, 422)
