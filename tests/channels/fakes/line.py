"""The Messaging API on loopback, with its documented limits and errors."""

import base64
import hmac
import itertools
import json
import re
import time

from aiohttp import web
from linebot.v3 import messaging
from linebot.v3.webhooks import Event

from tests.channels.fakes.server import FakeService, units, unknown_fields

SECRET = "5f1e0c0ffee0ddba11d00dfeedfacade"
TOKEN = "fakeLineAccessToken+of/theTestAccount0123456789="
GROUP = "C" + "9" * 32
ROOM = "R" + "8" * 32
REPLY_TOKEN_LASTS = 60
MODELS = {
    "message/reply": "ReplyMessageRequest",
    "message/push": "PushMessageRequest",
    "chat/loading/start": "ShowLoadingAnimationRequest",
}


def error(status, message):
    return status, {"message": message}


def signed(events):
    """A webhook request's body and headers."""
    body = json.dumps({"destination": "U" + "e" * 32, "events": events}, ensure_ascii=False).encode()
    signature = base64.b64encode(hmac.digest(SECRET.encode(), body, "sha256")).decode()
    return body, {"X-Line-Signature": signature, "Content-Type": "application/json"}


class FakeLine(FakeService):
    def __init__(self, **options):
        super().__init__(**options)
        self.quota = 200
        self.content = {}
        self.languages = {}  # Of the apps of those who have agreed to share it
        self.names = {}  # That people show in groups
        self.not_ready = 0  # How many requests for content get 202
        self.reply_tokens = {}
        self._retry_keys = {}
        self._ids = itertools.count(5001)

    @property
    def settings(self):
        return {"EMMA_LINE_SECRET": SECRET, "EMMA_LINE_TOKEN": TOKEN, "EMMA_LINE_API_URL": self.url}

    def routes(self):
        return [web.route("*", "/v2/bot/{path:.+}", self._call)]

    def event(self, kind, subject, *, group=None, **fields):
        number = next(self._ids)
        source = {"type": "user"}
        if group:
            source = {"type": "room", "roomId": group} if group[0] == "R" else {"type": "group", "groupId": group}
        event = {
            "type": kind,
            "mode": "active",
            "timestamp": int(time.time() * 1000),
            "webhookEventId": f"01K9ZX{number:020d}",
            "deliveryContext": {"isRedelivery": False},
            "source": source | ({"userId": subject} if subject else {}),
            **fields,
        }
        if kind in ("message", "follow", "join") and event["mode"] == "active":
            event["replyToken"] = f"reply{number}"
            self.reply_tokens[event["replyToken"]] = (group or subject, time.time())
        if self.strict:
            assert not unknown_fields(event, Event.from_dict(event).to_dict())
        return event

    def message(self, subject, kind, content, **fields):
        return self.event("message", subject, message={"type": kind, "id": str(next(self._ids)), **content}, **fields)

    def text(self, subject, text, *, mention=False, quoting=None, **fields):
        content = {"text": f"@Robo 🤖 {text}" if mention else text, "quoteToken": "q"}
        if mention:
            content["mention"] = {"mentionees": [{"type": "user", "index": 0, "length": 8, "isSelf": True}]}
        return self.message(subject, "text", content | ({"quotedMessageId": quoting} if quoting else {}), **fields)

    def image(self, subject, content, image_set=None, **fields):
        about = {"contentProvider": {"type": "line"}, "quoteToken": "q"} | (
            {"imageSet": image_set} if image_set else {}
        )
        return self.holding(content, self.message(subject, "image", about, **fields))

    def audio(self, subject, content):
        about = {"contentProvider": {"type": "line"}, "duration": 3000}
        return self.holding(content, self.message(subject, "audio", about))

    def holding(self, content, event):
        self.content[event["message"]["id"]] = content
        return event

    async def _call(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response(error(401, "Authentication failed.")[1], status=401)
        path = request.match_info["path"]
        if wanted := re.fullmatch(r"message/(\d+)/content", path):
            self.calls.append(("content", wanted[1]))
            self.not_ready -= 1
            if self.not_ready >= 0 or wanted[1] not in self.content:
                return web.Response(status=202 if self.not_ready >= 0 else 404)
            return web.Response(body=self.content[wanted[1]], content_type="image/jpeg")
        if wanted := re.fullmatch(r"profile/(U[0-9a-f]{32})", path):
            profile = messaging.UserProfileResponse(
                displayName="Someone", userId=wanted[1], language=self.languages.get(wanted[1])
            )
            return web.json_response(profile.to_dict())
        if wanted := re.fullmatch(r"(?:group/C|room/R)\w+/member/(U[0-9a-f]{32})", path):
            name = self.names.get(wanted[1], "Someone")
            return web.json_response(messaging.GroupUserProfileResponse(displayName=name, userId=wanted[1]).to_dict())
        body = await request.json() if request.method == "POST" else None
        return self.answer(request, path, body, lambda: self._act(path, body, request.headers.get("X-Line-Retry-Key")))

    def _act(self, path, body, retry_key):
        if fault := self._fault_in(path, body, retry_key):
            self.violations.append(f"{path}: {fault}")
            return error(400, fault)
        match path:
            case "info":
                return 200, {"userId": "U" + "e" * 32, "basicId": "@123emma", "displayName": "Emma"}
            case "message/quota":
                return 200, {"type": "limited", "value": self.quota}
            case "chat/loading/start":
                return 202, {}
            case "message/reply":
                to, issued_at = self.reply_tokens.pop(body["replyToken"], (None, 0))
                if time.time() - issued_at > REPLY_TOKEN_LASTS:
                    return error(400, "Invalid reply token")
                return self._show(to, body["messages"], "reply")
            case "message/push":
                if retry_key in self._retry_keys:
                    return error(409, "The retry key is already accepted")
                if self.quota <= 0:
                    return error(429, "You have reached your monthly limit.")
                self.quota -= 1
                self._retry_keys[retry_key] = body
                return self._show(body["to"], body["messages"], "push")
        return error(404, "Not found")

    def _show(self, to, messages, by):
        shown = [{**message, "to": to, "by": by, "id": str(next(self._ids))} for message in messages]
        for message in shown:
            self.show(message)
        return 200, {"sentMessages": [{"id": message["id"], "quoteToken": "q"} for message in shown]}

    def _fault_in(self, path, body, retry_key):
        if path not in MODELS:
            return None
        if self.strict:
            try:
                if unknown := unknown_fields(body, getattr(messaging, MODELS[path]).from_dict(body).to_dict()):
                    return f"unknown fields {unknown}"
            except ValueError as fault:
                return str(fault)
        if path == "chat/loading/start":
            allowed = body["chatId"].startswith("U") and body["loadingSeconds"] in range(5, 61, 5)
            return None if allowed else "loading is for one-to-one chats, in steps of 5 seconds"
        messages = body["messages"]
        buttons = [item["action"] for message in messages for item in message.get("quickReply", {}).get("items", [])]
        is_uuid = re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", retry_key or "")
        faults = {
            "1 to 5 messages a call": not 1 <= len(messages) <= 5,
            "1 to 5000 UTF-16 units a text": any(not 0 < units(message["text"]) <= 5000 for message in messages),
            "13 buttons, of 20 characters": len(buttons) > 13 or any(len(action["label"]) > 20 for action in buttons),
            "a reply takes no retry key": path == "message/reply" and retry_key,
            "a push needs a UUID as its retry key": path == "message/push" and not is_uuid,
            "a retry must be identical": self._retry_keys.get(retry_key, body) != body,
        }
        return next((fault for fault, found in faults.items() if found), None)
