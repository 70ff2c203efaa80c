"""The real Open WebUI, and a person at it in headless Chromium."""

import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from harness import Server, free_ports, peer_venv, serving
from playwright.sync_api import Browser, expect, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

VERSION = "0.12.4"
# Local speech, OCR and embeddings: gigabytes that a chat does not use.
LEFT_OUT = (
    "torch",
    "sentence-transformers",
    "accelerate",
    "transformers",
    "faster-whisper",
    "rapidocr",
    "opencv-python-headless",
)
# What it takes to run without those, and without a network. None of it concerns the connection to Emma.
STANDALONE = {
    "OFFLINE_MODE": "true",
    "ENABLE_OLLAMA_API": "false",
    "RAG_EMBEDDING_ENGINE": "openai",
    "BYPASS_EMBEDDING_AND_RETRIEVAL": "true",
}
PASSWORD = "correct horse battery staple"
REPLY_TIMEOUT_MS = 180_000


@contextmanager
def open_webui(folder: Path, settings: dict[str, str]) -> Iterator[Server]:
    program = peer_venv("open-webui", f"open-webui=={VERSION}", without=LEFT_OUT) / "open-webui"
    folder.mkdir()
    [port] = free_ports(1)
    command = [program, "serve", "--host", "127.0.0.1", "--port", port]
    with serving(
        command, port, DATA_DIR=str(folder), WEBUI_SECRET_KEY=secrets.token_hex(), **STANDALONE, **settings
    ) as server:
        yield server


def add_accounts(webui: Server, names: list[str]) -> None:
    """Ordinary users, made by an administrator who takes no further part."""

    def account(name: str) -> dict[str, str]:
        return {"name": name, "email": f"{name.lower()}@example.com", "password": PASSWORD}

    signup = httpx.post(f"{webui.url}/api/v1/auths/signup", json=account("Admin"), trust_env=False, timeout=60)
    with webui.client(signup.raise_for_status().json()["token"]) as admin:
        for name in names:
            admin.post("/api/v1/auths/add", json={**account(name), "role": "user"})


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium") or sys.exit("Install Chromium, so that `chromium` is on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class Visitor:
    def __init__(self, browser: Browser, webui: Server, name: str) -> None:
        self.name = name
        window = {"width": 960, "height": 720}
        self.page = browser.new_page(base_url=webui.url, viewport=window, device_scale_factor=1.5, locale="en-US")
        self.page.set_default_timeout(60_000)
        self.page.goto("/auth")
        self.page.fill("input[type=email]", f"{name.lower()}@example.com")
        self.page.fill("input[type=password]", PASSWORD)
        self.page.press("input[type=password]", "Enter")
        self.page.wait_for_selector("#chat-input")

    @property
    def chat_id(self) -> str:
        return self.page.url.rpartition("/")[2]

    def new_chat(self, *, temporary: bool = False) -> None:
        self.visit("/?model=emma" + "&temporary-chat=true" * temporary)

    def visit(self, path: str) -> None:
        self.page.goto(path)
        self.page.wait_for_selector("#chat-input")

    def say(self, text: str) -> str:
        self.page.fill("#chat-input", text)
        with self._answered():
            self.page.click("#send-message-button")
        return self.last_reply()

    def attach(self, path: Path) -> None:
        with self.page.expect_response(re.compile("/api/v1/files/.*/process/status")) as processed:
            self.page.locator("input[type=file][multiple]").first.set_input_files(path)
        processed.value.finished()

    def previews(self, heading: str) -> bool:
        """Whether a page with this heading comes up beside the chat."""
        with suppress(PlaywrightTimeout):
            self.page.frame_locator("iframe[srcdoc]").get_by_role("heading", name=heading).wait_for(timeout=20_000)
            return True
        return False

    def unfold(self, summary: str) -> None:
        """Opens the last reply's folded section, if it has one."""
        folded = self.page.locator("#response-content-container").last.get_by_text(summary, exact=True)
        if folded.count():
            folded.first.dispatch_event("click")
            folded.first.dispatch_event("pointerup")

    def edit_last_message(self, text: str) -> str:
        message = self.page.locator(".user-message").last
        message.hover()
        message.locator(".edit-user-message-button").click()
        message.locator("textarea").fill(text)
        with self._answered():
            self.page.click("#confirm-edit-message-button")
        return self.last_reply()

    def regenerate(self) -> str:
        self.page.get_by_label("Regenerate").last.click()
        with self._answered():
            self.page.get_by_text("Try Again").click()
        return self.last_reply()

    def share_with(self, other: "Visitor") -> str:
        """Shares the open chat with "Allow replies", by the requests that the Share dialog makes. Returns its link."""
        chat, replies = self.chat_id, {"share_mode": "continue"}
        reader = {"principal_type": "user", "principal_id": other.call("GET", "/auths/")["id"], "permission": "read"}
        shared = self.call("POST", f"/chats/{chat}/share", replies)
        self.call("POST", f"/chats/shared/{chat}/access/update", {"access_grants": [reader], **replies})
        return f"/s/{shared['share_id']}"

    def clone_chat(self) -> None:
        self.visit("/c/" + self.call("POST", f"/chats/{self.chat_id}/clone", {})["id"])

    def call(self, method: str, path: str, body: dict | None = None) -> dict:
        return self.page.request.fetch(f"/api/v1{path}", method=method, data=body, fail_on_status_code=True).json()

    def photograph(self, path: Path, title: str) -> None:
        """The chat is named first, because so small a model cannot write the JSON that a title is asked for in."""
        self.call("POST", f"/chats/{self.chat_id}", {"chat": {"title": title}})
        self.page.reload()
        self.page.wait_for_selector("#response-content-container")
        self.page.wait_for_timeout(2000)  # For the page to fade in
        self.page.screenshot(path=path)

    def last_reply(self) -> str:
        return self.page.locator("#response-content-container").last.inner_text().strip()

    @contextmanager
    def _answered(self) -> Iterator[None]:
        with self.page.expect_response(re.compile("/api/chat/completions$")):
            yield
        # A reply gets its buttons once it is complete.
        reply = self.page.locator("[id^=message-]:has(#response-content-container)").last
        expect(reply.locator(".copy-response-button")).to_be_attached(timeout=REPLY_TIMEOUT_MS)
