"""What IMAP and SMTP share: the certificates to trust, and the password or the current access token."""

import asyncio
import re
import ssl
import time
from functools import cached_property
from pathlib import Path

import httpx
import msgspec

from emma.base.settings import save_settings
from emma.channels.channel import TryAgain
from emma.channels.email.settings import EmailSettings

TIMEOUT = 60
RENEWED_EARLY_BY = 120
MICROSOFTS_ERROR = re.compile(r"AADSTS\d+")
SINGLE_TENANT = "AADSTS50194"  # The app is registered for one organisation, so it has to be named.


class OAuthGrant(msgspec.Struct):
    access_token: str
    expires_in: float = 3600
    refresh_token: str | None = None


class Login:
    def __init__(self, settings: EmailSettings, folder: Path) -> None:
        self.settings = settings
        self.user = settings.user or settings.address
        self.refresh_token = settings.oauth_refresh_token.get_secret_value() if settings.oauth_refresh_token else ""
        self._folder = folder
        self._tenant = settings.oauth_tenant
        self._access_token, self._good_until = "", 0.0
        self._renewing = asyncio.Lock()

    @cached_property
    def tls(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.settings.ca_file)
        except OSError:
            raise TryAgain("EMMA_EMAIL_CA_FILE is not a readable file of certificates") from None

    async def secret(self) -> str:
        if not self.refresh_token:
            assert self.settings.password
            return self.settings.password.get_secret_value()
        async with self._renewing:
            if time.time() >= self._good_until:
                await self._renew()
        return self._access_token

    def refused_by(self, server: str) -> TryAgain:
        self._good_until = 0  # A token can be revoked before its time.
        return TryAgain(f"The {server} server does not accept the login. Run `emma connect email`")

    @property
    def _token_url(self) -> str:
        return self.settings.servers.token_url.replace("/common/", f"/{self._tenant or 'common'}/")

    async def _renew(self) -> None:
        settings = self.settings
        form = {"grant_type": "refresh_token", "refresh_token": self.refresh_token}
        form["client_id"] = settings.oauth_client_id
        if settings.oauth_client_secret:
            form["client_secret"] = settings.oauth_client_secret.get_secret_value()
        try:
            async with httpx.AsyncClient(verify=self.tls, timeout=TIMEOUT) as http:
                response = await http.post(self._token_url, data=form)
                if SINGLE_TENANT in response.text and not response.is_success and not self._tenant:
                    self._tenant = self.user.rpartition("@")[2]  # Any of its domains names a tenant.
                    response = await http.post(self._token_url, data=form)
            if response.status_code in (400, 401):
                cause = "".join(f" ({code})" for code in MICROSOFTS_ERROR.findall(response.text)[:1])
                raise TryAgain(f"The provider does not accept the refresh token{cause}. Run `emma connect email`")
            grant = msgspec.json.decode(response.raise_for_status().content, type=OAuthGrant, strict=False)
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            raise TryAgain(f"No access token could be had ({type(error).__name__})") from None
        self._access_token, self._good_until = grant.access_token, time.time() + grant.expires_in - RENEWED_EARLY_BY
        if grant.refresh_token and grant.refresh_token != self.refresh_token:
            # Microsoft hands out a new one each time, and lets the old one lapse.
            self.refresh_token = grant.refresh_token
            await asyncio.to_thread(save_settings, self._folder, {"EMMA_EMAIL_OAUTH_REFRESH_TOKEN": self.refresh_token})


def unreachable(server: str, error: BaseException) -> TryAgain:
    """Reports a server that cannot be reached. Its own words are left out: they may quote an address or a mail."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return TryAgain(f"The {server} server's certificate is not trusted ({cause.verify_message})")
        cause = cause.__cause__
    return TryAgain(f"The {server} server gave no proper answer ({type(error).__name__})")
