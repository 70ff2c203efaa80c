import re

from pydantic import SecretStr, field_validator
from pydantic_settings import SettingsConfigDict

from emma.base.settings import Url
from emma.channels.settings import ChannelSettings, WebhookRoute

WEBHOOK_PATH = "/telegram/webhook"
BOT_NAME = "telegram bot"  # The cursor that holds it, for invitation links


class TelegramSettings(ChannelSettings):
    model_config = SettingsConfigDict(env_prefix="EMMA_TELEGRAM_")
    webhook = WebhookRoute(WEBHOOK_PATH, "x-telegram-bot-api-secret-token")

    token: SecretStr | None = None
    api_url: Url = "https://api.telegram.org"
    webhook_secret: SecretStr | None = None  # Unset means polling

    @property
    def is_set_up(self) -> bool:
        return bool(self.token)

    @field_validator("token")
    @classmethod
    def _fits_in_a_url(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not re.fullmatch(r"[A-Za-z0-9:_-]+", token.get_secret_value()):
            raise ValueError("A bot token looks like 123456:ABC-def, as @BotFather gives it")
        return token

    @field_validator("webhook_secret")
    @classmethod
    def _suits_telegram(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret and not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", secret.get_secret_value()):
            raise ValueError("Telegram takes 1 to 256 letters, digits, _ and -")
        return secret
