"""What every channel's settings say. They are read on every install, so they import none of its libraries."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

from emma.base.settings import SettingsGroup


class WebhookRoute(NamedTuple):
    path: str
    proof_header: str  # Its value is handed to `Channel.receive`


class ChannelSettings(SettingsGroup):
    webhook: ClassVar[WebhookRoute | None] = None  # Where the service posts, if it does

    @property
    @abstractmethod
    def is_set_up(self) -> bool: ...
