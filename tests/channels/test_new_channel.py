"""A channel that Emma has never heard of, added as docs/development.md says."""

import subprocess
import sys
from pathlib import Path
from shutil import copytree, ignore_patterns

import emma

SETTINGS = """
from emma.channels.settings import ChannelSettings

class PigeonSettings(ChannelSettings):
    pigeon_loft: str = ""

    @property
    def is_set_up(self):
        return bool(self.pigeon_loft)
"""
CHANNEL = """
from emma.channels.channel import Channel

class Pigeon(Channel):
    name = "pigeon"
    sent = []

    def __init__(self, settings, context):
        self.render = lambda message: [message.text]

    async def listen(self, inbox):
        pass

    async def send(self, attempt):
        self.sent.append((attempt.message.chat.address, attempt.part))
"""
USE = """
import sys
from pathlib import Path

from emma.app.selftest.world import World
from emma.channels.messages import Chat, Incoming
from emma.identity.accounts import Account
from emma.identity.authority import Claim
from emma.identity.channel_registry import CHAT_CHANNELS
from helpers import eventually

with World(Path("data").resolve(), EMMA_PIGEON_LOFT="roof") as world:
    world.add_person("Mei")
    world.admin("people.bind", name="Mei", channel="pigeon", subject="ring-7")
    manager, chat = world.services.channel_manager, Chat("pigeon", Claim(Account.parse("pigeon", "ring-7")))
    world.run(manager.intake.accept([Incoming("1", chat, "/whoami")]))
    print(*eventually(lambda: manager.channels["pigeon"].sent)[0])
print("loaded:", *(name for name in CHAT_CHANNELS if f"emma.channels.{name}.channel" in sys.modules))
"""


def test_a_folder_and_a_registry_line_make_a_channel_and_only_what_is_set_up_is_loaded(tmp_path):
    root = Path(emma.__file__).parent.parent
    for name in ("emma", "profiles"):
        copytree(root / name, tmp_path / name, ignore=ignore_patterns("__pycache__"))
    (folder := tmp_path / "emma/channels/pigeon").mkdir()
    (folder / "settings.py").write_text(SETTINGS)
    (folder / "channel.py").write_text(CHANNEL)
    registry = tmp_path / "emma/identity/channel_registry.py"
    line = 'ChannelEntry("pigeon", "Pigeon", "chat"),'
    registry.write_text(registry.read_text().replace("REGISTRY = (", f"REGISTRY = ({line}"))
    (tmp_path / "helpers.py").write_text((root / "tests/helpers.py").read_text())

    result = subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, capture_output=True, text=True, timeout=120)

    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("ring-7 You are Mei")
    assert result.stdout.endswith("loaded: pigeon\n")
