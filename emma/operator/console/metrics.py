"""Prometheus metrics on the console's port. No label names a person."""

from functools import partial
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from fastapi import APIRouter, Request, Response

from emma.api.routing import services_of
from emma.identity.authority import Operator
from emma.operator.operations import channels
from emma.turn.stats import SECONDS
from emma.web.origins import check_host


def router(operator: Operator) -> APIRouter:
    routes = APIRouter()
    routes.add_route("/metrics", partial(_metrics, operator))
    return routes


async def _metrics(operator: Operator, request: Request) -> Response:
    from prometheus_client import CONTENT_TYPE_LATEST, PROCESS_COLLECTOR, generate_latest
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

    check_host(request)
    services = services_of(request)
    stats, health = services.assistant.stats, await channels.health(services, operator)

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
        family(CounterMetricFamily, "refusals", "Callers refused.", ["channel", "reason"], services.refusals.totals),
        family(GaugeMetricFamily, "channel_up", "Whether a channel receives and sends.", ["channel"], up),
        family(GaugeMetricFamily, "messages", "Messages in the intake and the outbox.", ["channel", "state"], queued),
        HistogramMetricFamily("emma_turn_seconds", "How long turns took.", buckets, stats.seconds),
        *PROCESS_COLLECTOR.collect(),
    ]
    return Response(generate_latest(SimpleNamespace(collect=lambda: families)), media_type=CONTENT_TYPE_LATEST)
