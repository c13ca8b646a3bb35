"""A refusal, which each protocol words in its own way."""

from starlette.responses import JSONResponse


class RequestError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def error_response(path: str, status: int, message: str) -> JSONResponse:
    key = "message" if path.startswith(("/v2", "/v3")) else "error"
    return JSONResponse({key: message}, status, {"Retry-After": "1"} if status == 429 else None)
