"""The Bot API on loopback, with its documented limits and errors."""

import asyncio
import itertools
import math
import re
import time
from collections import defaultdict
from contextlib import suppress
from urllib.parse import unquote

import aiogram.methods
from aiogram.types import BufferedInputFile, Update
from aiohttp import web

from tests.channels.fakes.server import FakeService, units

TOKEN = "8100200300:AAfake-Token_of-theTestBot0123456789"
BOT = {"id": 8100200300, "is_bot": True, "first_name": "Emma", "username": "emma_test_bot"}
BURST = 5  # Telegram allows a chat about one message a second, and short bursts. Here: this many in any second.


def error(status, description, **parameters):
    return status, {"ok": False, "error_code": status, "description": description, "parameters": parameters}


def ok(result=True):
    return 200, {"ok": True, "result": result}


def user(subject):
    return {"id": int(subject), "is_bot": False, "first_name": "Someone"}


def group(chat_id=-1001234567890, kind="supergroup", **fields):
    return {"id": chat_id, "type": kind, "title": "Family", **fields}


def check_with_aiogram(model, payload):
    """aiogram keeps fields that it does not know as extras, so those are looked for too."""

    def extras(value):
        if isinstance(value, list):
            return [name for item in value for name in extras(item)]
        if not hasattr(value, "model_extra"):
            return []
        return [*(value.model_extra or {}), *extras(list(value.__dict__.values()))]

    if unknown := extras(model.model_validate(payload)):
        raise ValueError(f"unknown fields {unknown}")


class FakeTelegram(FakeService):
    def __init__(self, *, rate_limits=True, **options):
        super().__init__(**options)
        self.rate_limits = rate_limits
        self.updates = []  # Not yet confirmed
        self.update_ids = itertools.count(9001)
        self.files = {}
        self.documents = []  # The chat, name and content of each that the bot has sent
        self.blocked = set()
        self.migrated = {}
        self._message_ids = itertools.count(1)
        self._sends = defaultdict(list)
        self._arrived = asyncio.Event()
        self._poller = None

    @property
    def settings(self):
        return {"EMMA_TELEGRAM_TOKEN": TOKEN, "EMMA_TELEGRAM_API_URL": self.url}

    def routes(self):
        return [web.post("/bot{token}/{method}", self._method), web.get("/file/bot{token}/files/{id}", self._file)]

    def message(self, subject, text=None, **fields):
        """A field that is None is left out."""
        private = {"id": int(subject), "type": "private"}
        base = {"message_id": next(self._message_ids), "date": int(time.time()), "chat": private, "text": text}
        return {name: value for name, value in {**base, "from": user(subject), **fields}.items() if value is not None}

    def update(self, **kind):
        update = {"update_id": next(self.update_ids), **kind}
        if self.strict:
            check_with_aiogram(Update, update)
        return update

    def add(self, updates):
        """On the fake's own loop."""
        self.updates += updates
        self._arrived.set()

    def post(self, *updates):
        self._loop.call_soon_threadsafe(self.add, updates)
        self.run(asyncio.sleep(0))

    def say(self, subject, text=None, **fields):
        self.post(update := self.update(message=self.message(subject, text, **fields)))
        return update

    def press(self, subject, data, message):
        query = {"id": str(next(self._message_ids)), "from": user(subject), "chat_instance": "1", "data": data}
        self.post(self.update(callback_query={**query, "message": message}))

    def upload(self, content, file_id=None):
        self.files[file_id := file_id or f"file{len(self.files)}"] = content
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(content)}

    async def _method(self, request):
        if request.match_info["token"] != TOKEN:
            return web.json_response(error(401, "Unauthorized")[1], status=401)
        method, body = request.match_info["method"], await _body_of(request)
        if self.strict:
            try:
                check_with_aiogram(getattr(aiogram.methods, method[0].upper() + method[1:]), body)
            except (ValueError, AttributeError) as fault:
                return web.json_response(self._violation(f"{method}: {fault}")[1], status=400)
        if method == "getUpdates" and not self.webhook_url and not self.down:
            self._poller = request
            self.updates = [update for update in self.updates if update["update_id"] >= body.get("offset", 0)]
            self._arrived.clear()
            if not self.updates:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._arrived.wait(), min(body.get("timeout", 0), 50))
            if self._poller is not request:
                return web.json_response(error(409, "Conflict: terminated by other getUpdates request")[1], status=409)
        return self.answer(request, method, body, lambda: getattr(self, f"_{method}", lambda _: ok())(body))

    async def _file(self, request):
        found = request.match_info["token"] == TOKEN and request.match_info["id"] in self.files
        return web.Response(body=self.files[request.match_info["id"]]) if found else web.Response(status=404)

    def _violation(self, description):
        self.violations.append(description)
        return error(400, f"Bad Request: {description}")

    def _getMe(self, body):
        return ok(BOT)

    def _getUpdates(self, body):
        if self.webhook_url:
            return error(409, "Conflict: can't use getUpdates method while webhook is active")
        return ok(self.updates[: body.get("limit", 100)])

    def _setWebhook(self, body):
        if not re.match(r"https://[^/:]+(:(443|80|88|8443))?/", body["url"]):
            return error(400, "Bad Request: bad webhook: An HTTPS URL must be provided for webhook")
        self.webhook_url = body["url"]
        return ok()

    def _deleteWebhook(self, body):
        self.webhook_url = None
        return self._violation("the backlog was dropped") if body.get("drop_pending_updates") else ok()

    def _setMyCommands(self, body):
        if not re.fullmatch(r"([a-z]{2})?", body.get("language_code", "")):
            return self._violation("invalid language code specified")
        for command in body["commands"]:
            if not re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]) or not 0 < len(command["description"]) <= 256:
                return self._violation("BOT_COMMAND_INVALID")
        return ok()

    def _getFile(self, body):
        if body["file_id"] not in self.files:
            return error(400, "Bad Request: invalid file_id")
        if len(self.files[body["file_id"]]) > 20 << 20:
            return error(400, "Bad Request: file is too big")
        return ok({"file_id": body["file_id"], "file_unique_id": "u", "file_path": f"files/{body['file_id']}"})

    def _sendMessageDraft(self, body):
        if body["chat_id"] < 0 or not body["draft_id"] or not 0 < len(body["text"]) <= 4096:
            return self._violation("a draft needs a private chat, an id and 1 to 4096 characters")
        return self._violation("a draft holds a link") if "://" in body["text"] else ok()

    def _sendMessage(self, body):
        chat_id = body["chat_id"]
        if fault := _fault_in(body):
            return self._violation(fault)
        if chat_id in self.blocked:
            return error(403, "Forbidden: bot was blocked by the user")
        if chat_id in self.migrated:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            return error(400, description, migrate_to_chat_id=self.migrated[chat_id])
        if self.rate_limits and (wait := self._wait_for(chat_id)):
            return error(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        chat = {"id": chat_id, "type": "private"} if chat_id > 0 else group(chat_id)
        shown = {"from": BOT, "chat": chat, "reply_markup": body.get("reply_markup")}
        message = self.message(BOT["id"], body["text"], **shown)
        self.show({**body, "to": chat_id, "message": message})
        return ok(message)

    def _sendDocument(self, body):
        name, content = body["document"].filename, body["document"].data
        if not 0 < len(content) <= 50 << 20:
            return self._violation("a file must be non-empty, and at most 50 MB")
        if self.rate_limits and (wait := self._wait_for(body["chat_id"])):
            return error(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        self.documents.append((body["chat_id"], name, content))
        return ok(self.message(BOT["id"], document={**self.upload(content), "file_name": name}))

    def _wait_for(self, chat_id):
        now = time.time()
        own = (20, 60) if chat_id < 0 else (BURST, 1)
        for key, (count, window) in ((chat_id, own), ("all", (30, 1))):
            if len(self._sends[key]) >= count and (wait := self._sends[key][-count] + window - now) > 0:
                return math.ceil(wait)
        self._sends[chat_id].append(now)
        self._sends["all"].append(now)
        return 0


async def _body_of(request):
    if request.content_type != "multipart/form-data":
        return await request.json()
    return {
        name: int(value) if isinstance(value, str) else BufferedInputFile(value.file.read(), unquote(value.filename))
        for name, value in (await request.post()).items()
    }


def _fault_in(body):
    text, entities = body["text"], body.get("entities", [])
    buttons = [button for row in body.get("reply_markup", {}).get("inline_keyboard", []) for button in row]
    faults = {
        "message text is empty": not text.strip(),
        "message is too long": len(text) > 4096,
        "entities past 100 are dropped": len(entities) > 100,
        "entity out of bounds": any(not 0 <= e["offset"] < e["offset"] + e["length"] <= units(text) for e in entities),
        "wrong HTTP URL": any(not re.match(r"https?://", entity.get("url", "http://")) for entity in entities),
        "BUTTON_DATA_INVALID": any(len(button["callback_data"].encode()) > 64 for button in buttons),
        "parse_mode would read people's text as markup": "parse_mode" in body,
        "links would be fetched for a preview": body.get("link_preview_options") != {"is_disabled": True},
    }
    return next((fault for fault, found in faults.items() if found), None)
