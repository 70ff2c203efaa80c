"""Where Telegram and LINE post. Each answers as soon as its messages are on disk, and before any turn is run."""

from fastapi import APIRouter, Request, Response

from emma.api.routing import BoundedRequest, services_of
from emma.base.errors import NotFound, SetupError
from emma.channels.channel import ChannelError
from emma.channels.line import settings as line
from emma.channels.telegram import settings as telegram

router = APIRouter()


class WebhookRequest(BoundedRequest):
    limit = 4_000_000


async def telegram_webhook(request: Request) -> Response:
    return await _receive(request, "telegram", "x-telegram-bot-api-secret-token")


async def line_webhook(request: Request) -> Response:
    return await _receive(request, "line", "x-line-signature")


async def _receive(request: Request, name: str, proof_header: str) -> Response:
    channel_manager = services_of(request).channel_manager
    channel = channel_manager.channels.get(name)
    if channel is None:
        raise NotFound("This channel is not set up.")
    body = await WebhookRequest(request.scope, request.receive).body()
    try:
        await channel.receive(channel_manager.intake, request.headers.get(proof_header, ""), body)
    except ChannelError as error:
        raise SetupError(str(error), code="channel_unavailable") from None
    return Response(b"{}", media_type="application/json")


# Plain routes, since they need none of FastAPI's parsing and are on every turn's path.
router.add_route(telegram.WEBHOOK_PATH, telegram_webhook, methods=["POST"])
router.add_route(line.WEBHOOK_PATH, line_webhook, methods=["POST"])
