"""Where the channels post. Each route answers as soon as its messages are on disk, and before any turn is run."""

from functools import partial

from fastapi import APIRouter, Request, Response

from emma.api.bodies import BoundedRequest
from emma.base.errors import NotFound, SetupError
from emma.channels.channel import ChannelError
from emma.channels.loading import webhook_routes
from emma.channels.manager import ChannelManager


class WebhookRequest(BoundedRequest):
    limit = 4_000_000


def routes(channel_manager: ChannelManager) -> APIRouter:
    """Returns plain routes, since they need none of FastAPI's parsing and are on every turn's path."""
    router = APIRouter()
    for name, (path, proof_header) in webhook_routes().items():
        router.add_route(path, partial(_receive, channel_manager, name, proof_header), methods=["POST"])
    return router


async def _receive(channel_manager: ChannelManager, name: str, proof_header: str, request: Request) -> Response:
    channel = channel_manager.channels.get(name)
    if channel is None:
        raise NotFound("This channel is not set up.")
    body = await WebhookRequest(request.scope, request.receive).body()
    try:
        await channel.receive(channel_manager.intake, request.headers.get(proof_header, ""), body)
    except ChannelError as error:
        raise SetupError(str(error), code="channel_unavailable") from None
    return Response(b"{}", media_type="application/json")
