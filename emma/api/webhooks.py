"""Where Telegram and LINE post. Each answers as soon as its messages are on disk, and before any turn is run."""

from functools import partial

from fastapi import APIRouter, Request, Response

from emma.api.bodies import BoundedRequest
from emma.base.errors import NotFound, SetupError
from emma.channels.channel import ChannelError
from emma.channels.line import settings as line
from emma.channels.manager import ChannelManager
from emma.channels.telegram import settings as telegram


class WebhookRequest(BoundedRequest):
    limit = 4_000_000


def routes(channel_manager: ChannelManager) -> APIRouter:
    """Returns plain routes, since they need none of FastAPI's parsing and are on every turn's path."""
    router = APIRouter()
    for path, name, proof_header in (
        (telegram.WEBHOOK_PATH, "telegram", "x-telegram-bot-api-secret-token"),
        (line.WEBHOOK_PATH, "line", "x-line-signature"),
    ):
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
