"""Prometheus metrics on the console's port. No label names a person."""

from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from fastapi import APIRouter, Request, Response

from emma.base.audit.refusals import Refusals
from emma.identity.authority import Operator
from emma.operator.operations.channels import ChannelOperations
from emma.turn.stats import SECONDS, TurnStats
from emma.web.origins import check_host


def routes(stats: TurnStats, refusals: Refusals, channels: ChannelOperations, operator: Operator) -> APIRouter:
    """Returns the route of `/metrics`."""

    async def metrics(request: Request) -> Response:
        check_host(request)
        return _exposition(stats, refusals, await channels.health(operator))

    router = APIRouter()
    router.add_route("/metrics", metrics)
    return router


def _exposition(stats: TurnStats, refusals: Refusals, health: list[dict[str, Any]]) -> Response:
    from prometheus_client import CONTENT_TYPE_LATEST, PROCESS_COLLECTOR, generate_latest
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

    def family(kind: Any, name: str, help: str, labels: list[str], values: dict[Any, int]) -> Any:
        metric = kind(f"emma_{name}", help, labels=labels)
        for key, value in values.items():
            metric.add_metric(key, value)
        return metric

    tokens = {("prompt",): stats.usage.prompt_tokens, ("completion",): stats.usage.completion_tokens}
    up = {(row["channel"],): int(row["status"] == "up") for row in health if row["status"] != "off"}
    queued = {
        (row["channel"], state): row[state] for row in health for state in ("waiting", "pending", "held", "failed")
    }
    buckets = [
        (str(limit).replace("inf", "+Inf"), n) for limit, n in zip(SECONDS, accumulate(stats.durations), strict=True)
    ]
    families = [
        family(CounterMetricFamily, "turns", "Turns, by how they ended.", ["channel", "outcome"], stats.turns),
        family(CounterMetricFamily, "tokens", "Tokens that the model server counted.", ["kind"], tokens),
        family(CounterMetricFamily, "refusals", "Callers refused.", ["channel", "reason"], refusals.totals),
        family(GaugeMetricFamily, "channel_up", "Whether a channel receives and sends.", ["channel"], up),
        family(GaugeMetricFamily, "messages", "Messages in the intake and the outbox.", ["channel", "state"], queued),
        HistogramMetricFamily("emma_turn_seconds", "How long turns took.", buckets, stats.seconds),
        *PROCESS_COLLECTOR.collect(),
    ]
    return Response(generate_latest(SimpleNamespace(collect=lambda: families)), media_type=CONTENT_TYPE_LATEST)
