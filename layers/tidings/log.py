"""The one logger. Lines hold ids and codes, never addresses, content, parameters or secrets."""

import traceback

from aws_lambda_powertools import Logger

logger = Logger(service="tidings", utc=True)


def log_error(message: str, error: BaseException, **ids: str | None) -> None:
    """Logs an error's class, AWS code and stack. The error's text is left out, since it may quote a value."""
    response = getattr(getattr(error, "cause", None) or error, "response", None)
    code = response.get("Error", {}).get("Code") if isinstance(response, dict) else None
    stack = [f"{f.filename}:{f.lineno} {f.name}" for f in traceback.extract_tb(error.__traceback__)]
    logger.error(message, extra={"error": type(error).__name__, "code": code, "stack": stack, **ids})
