from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, IPvAnyAddress, SecretStr, field_validator, model_validator
from pydantic_settings import SettingsConfigDict

from emma.base.errors import Invalid
from emma.base.settings import Port, Url
from emma.channels.settings import ChannelSettings
from emma.identity.accounts import Account

NAME = "email"

Provider = Literal["gmail", "microsoft", "fastmail", "icloud"]


class Servers(NamedTuple):
    imap: str
    smtp: str
    token_url: str = ""


PROVIDERS: dict[str | None, Servers] = {
    "gmail": Servers("imap.gmail.com", "smtp.gmail.com", "https://oauth2.googleapis.com/token"),
    "microsoft": Servers(
        "outlook.office365.com", "smtp.office365.com", "https://login.microsoftonline.com/common/oauth2/v2.0/token"
    ),
    "fastmail": Servers("imap.fastmail.com", "smtp.fastmail.com"),
    "icloud": Servers("imap.mail.me.com", "smtp.mail.me.com"),
}


class EmailSettings(ChannelSettings):
    model_config = SettingsConfigDict(env_prefix="EMMA_EMAIL_")

    address: str = ""  # Unset means that the channel is off
    provider: Provider | None = None
    trust_provider: bool = False
    imap_host: str = ""
    imap_port: Port = 993
    smtp_host: str = ""
    smtp_port: Port = 587
    user: str = ""
    password: SecretStr | None = None
    oauth_client_id: str = ""
    oauth_client_secret: SecretStr | None = None
    oauth_refresh_token: SecretStr | None = None
    oauth_tenant: Annotated[str, Field(pattern=r"^[A-Za-z0-9.-]*$")] = ""
    oauth_token_url: Url | None = None
    mailbox: str = "INBOX"
    idle: bool = True
    poll_seconds: Annotated[float, Field(gt=0, le=1500)] = 30  # IDLE has to be renewed within 29 minutes.
    max_per_hour: Annotated[int, Field(ge=1)] = 60
    ca_file: Path | None = None
    dns_host: IPvAnyAddress | None = None
    dns_port: Port = 53

    @property
    def is_set_up(self) -> bool:
        return bool(self.address)

    @field_validator("address")
    @classmethod
    def _is_one_address(cls, address: str) -> str:
        try:
            return address and Account.parse(NAME, address).subject
        except Invalid:
            raise ValueError("It is one plain address, such as emma@example.com") from None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.address:
            return self
        if not (self.servers.imap and self.servers.smtp):
            raise ValueError("Email needs EMMA_EMAIL_PROVIDER, or EMMA_EMAIL_IMAP_HOST and EMMA_EMAIL_SMTP_HOST")
        if not (self.password or self.oauth_refresh_token):
            raise ValueError("Email needs EMMA_EMAIL_PASSWORD or EMMA_EMAIL_OAUTH_REFRESH_TOKEN")
        if self.oauth_refresh_token and not (self.oauth_client_id and self.servers.token_url):
            raise ValueError("A refresh token needs EMMA_EMAIL_OAUTH_CLIENT_ID and EMMA_EMAIL_OAUTH_TOKEN_URL")
        if self.trust_provider and not self.provider:
            raise ValueError("EMMA_EMAIL_TRUST_PROVIDER needs EMMA_EMAIL_PROVIDER")
        return self

    @property
    def servers(self) -> Servers:
        known = PROVIDERS.get(self.provider, Servers("", ""))
        return Servers(
            self.imap_host or known.imap, self.smtp_host or known.smtp, self.oauth_token_url or known.token_url
        )
