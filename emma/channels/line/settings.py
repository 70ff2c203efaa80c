import re
from typing import Self

from pydantic import SecretStr, model_validator
from pydantic_settings import SettingsConfigDict

from emma.base.settings import Url
from emma.channels.settings import ChannelSettings, WebhookRoute

WEBHOOK_PATH = "/line/webhook"


class LineSettings(ChannelSettings):
    model_config = SettingsConfigDict(env_prefix="EMMA_LINE_")
    webhook = WebhookRoute(WEBHOOK_PATH, "x-line-signature")

    secret: SecretStr | None = None
    token: SecretStr | None = None
    api_url: Url | None = None  # Stands in for both of LINE's hosts

    @property
    def is_set_up(self) -> bool:
        return bool(self.token)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.secret) != bool(self.token):
            raise ValueError("LINE needs both EMMA_LINE_SECRET and EMMA_LINE_TOKEN")
        if self.token and not re.fullmatch(r"[!-~]+", self.token.get_secret_value()):
            raise ValueError("EMMA_LINE_TOKEN holds a space or a character that no access token has")
        return self
