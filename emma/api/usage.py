"""`/v1/usage`: the caller's own."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from emma.api.routing import TheCaller, TheHome, private_router
from emma.features.usage.meter import DAYS_KEPT, Meter


def routes(meter: Meter) -> APIRouter:
    router = private_router()

    @router.get("/v1/usage")
    async def get_usage(
        caller: TheCaller, _: TheHome, days: Annotated[int, Query(ge=1, le=DAYS_KEPT)] = 30
    ) -> dict[str, Any]:
        """Turns and tokens by day, oldest first. A limit of 0 means none."""
        return {
            "budget": meter.budget(caller.principal_id)._asdict(),
            "days": await meter.by_day(caller.principal_id, days),
        }

    return router
