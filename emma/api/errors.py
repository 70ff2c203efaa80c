"""Every failure, in OpenAI's error shape."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from emma.base.errors import EmmaError, Fault, Invalid

CLIENT_CLOSED_REQUEST = 499


class ErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class ErrorBody(BaseModel):
    error: ErrorDetail


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {"4XX": {"model": ErrorBody}, "5XX": {"model": ErrorBody}}


def error_body(error: EmmaError) -> dict[str, Any]:
    kind = (
        "server_error"
        if error.status >= 500
        else "rate_limit_error"
        if error.status == 429
        else "invalid_request_error"
    )
    return {"error": {"message": error.message, "type": kind, "param": error.param, "code": error.code}}


def error_response(error: EmmaError) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(error.status)
    return JSONResponse(error_body(error), error.status, headers)


def translate_errors(app: FastAPI) -> None:
    @app.exception_handler(EmmaError)
    async def own(request: Request, error: EmmaError) -> Response:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        # Of a union's branches, the one that got furthest is the one that was meant.
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))
        if fault["loc"] == ("body",) and fault["type"] != "value_error":
            return error_response(Invalid("The body must be a JSON object, sent as application/json."))
        param = ".".join(str(part) for part in fault["loc"][1:] if "[" not in str(part)) or None
        message = fault["msg"].removeprefix("Value error, ")
        return error_response(Invalid(f"{param}: {message}" if param else message, param=param))

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        body = error_body(EmmaError(error.detail, code=error.detail.lower().replace(" ", "_")))
        return JSONResponse(body, error.status_code, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def caller_left(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=CLIENT_CLOSED_REQUEST)

    @app.exception_handler(Exception)
    async def fault(request: Request, error: Exception) -> Response:
        return error_response(Fault("Emma failed through a fault of its own. The operator's log says where."))
