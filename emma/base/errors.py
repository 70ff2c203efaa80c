"""The errors that Emma raises on purpose. Each surface translates them once.

A message is shown to whoever made the request, so it names the cause and holds nobody else's content.
"""

from emma.base.phrases import Phrase


class EmmaError(Exception):
    status = 400
    code = "invalid_request"

    def __init__(self, message: str | Phrase, *, code: str | None = None, param: str | None = None) -> None:
        self.phrase = message  # For a person, in their language
        self.message = str(message)
        super().__init__(self.message)
        self.code = code or self.code
        self.param = param


class Invalid(EmmaError):
    """The input is malformed or makes no sense."""


class Refused(EmmaError):
    """Identity is in doubt, or the caller may not do this."""

    status = 403
    code = "refused"


class Unauthenticated(Refused):
    status = 401
    code = "invalid_api_key"


class NotFound(EmmaError):
    """Absent, another person's, or above the caller's clearance: the three look the same."""

    status = 404
    code = "not_found"


class Conflict(EmmaError):
    status = 409
    code = "conflict"


class TooLarge(EmmaError):
    status = 413
    code = "body_too_large"


class RateLimited(EmmaError):
    status = 429
    code = "rate_limit_exceeded"


class Fault(EmmaError):
    """What a caller is told of a bug."""

    status = 500
    code = "internal_error"


class ModelError(EmmaError):
    status = 502
    code = "model_error"


class StorageError(EmmaError):
    status = 503
    code = "storage_unavailable"


class SetupError(EmmaError):
    """Something that the operator has to change: a setting, a port, a folder."""

    status = 503
    code = "setup_error"


def cause_of(error: Exception) -> str:
    """Returns what a log may say of an error. Only Emma's own messages are known to hold no content."""
    return error.message if isinstance(error, EmmaError) else type(error).__name__
