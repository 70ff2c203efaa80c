"""Which models are failing, going by the turns since start-up. Emma's own words for a failure hold no content."""

import time
from typing import NamedTuple

from emma.base.errors import EmmaError
from emma.models.model import Model
from emma.models.refusals import ImagesUnsupported


class ModelFailure(NamedTuple):
    cause: str
    since: float
    at: float
    tries: int


class ModelHealth:
    def __init__(self) -> None:
        self._failing: dict[Model, ModelFailure] = {}  # By client, so a model that is replaced starts afresh

    def failure_of(self, client: Model) -> ModelFailure | None:
        return self._failing.get(client)

    def failed(self, client: Model, error: EmmaError) -> None:
        if not isinstance(error, ImagesUnsupported):
            now, before = time.time(), self._failing.get(client)
            since, tries = (before.since, before.tries) if before else (now, 0)
            self._failing[client] = ModelFailure(error.message, since, now, tries + 1)

    def answered(self, client: Model) -> None:
        self._failing.pop(client, None)
