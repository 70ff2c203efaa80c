"""Passkeys. Like a session, one holds the claim of the sign-in that added it, and no authority of its own."""

import hmac
import math
import time
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from urllib.parse import urlsplit

import msgspec
from cachetools import TTLCache
from sqlmodel import Field

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.db.system import SystemTable
from emma.base.errors import Invalid, NotFound, Refused
from emma.base.ids import digest, new_id, new_secret
from emma.base.phrases import Phrase
from emma.identity.authority import Caller, Claim
from emma.identity.resolver import Resolver

CHALLENGE_LIFETIME = 300
MAX_EACH = 20
NOT_ACCEPTED = Phrase("That passkey was not accepted. It may have been removed.")


class Passkey(SystemTable, table=True):
    __tablename__ = "passkeys"

    id: str = Field(primary_key=True)  # The credential's, in base64url
    principal_id: str = Field(foreign_key="principals.id", ondelete="CASCADE", index=True)
    holder: str  # A claim as JSON
    public_key: bytes
    sign_count: int
    created_at: float
    used_at: float | None


def claim_in(passkey: Passkey) -> Claim:
    return msgspec.json.decode(passkey.holder, type=Claim)


class Challenges:
    """A challenge is signed rather than kept, so strangers who ask for many crowd out nobody's. Each is met once."""

    def __init__(self) -> None:
        self._secret = new_secret().encode()
        self._met: MutableMapping[bytes, None] = TTLCache(math.inf, CHALLENGE_LIFETIME)

    def new(self, purpose: str) -> bytes:
        return self._signed(purpose, f"{int(time.time())}.{new_id()}".encode())

    def is_open(self, purpose: str, challenge: bytes) -> bool:
        body = challenge.rpartition(b".")[0]
        if challenge in self._met or not hmac.compare_digest(challenge, self._signed(purpose, body)):
            return False
        return time.time() < int(body.partition(b".")[0]) + CHALLENGE_LIFETIME

    def meet(self, challenge: bytes) -> None:
        self._met[challenge] = None

    def _signed(self, purpose: str, body: bytes) -> bytes:
        return b"%b.%b" % (body, hmac.digest(self._secret, purpose.encode() + body, "sha256").hex().encode())


class Passkeys:
    """Each `origin` is one that the caller has checked to be Emma's own. A passkey works only under its host."""

    def __init__(self, system: Database, resolver: Resolver) -> None:
        self._system = system
        self._resolver = resolver
        self._challenges = Challenges()

    async def of(self, principal_id: str) -> list[Passkey]:
        return await self._system.read(lambda tx: tx.find(Passkey, principal_id=principal_id))

    async def options_to_add(self, caller: Caller, origin: str) -> str:
        import webauthn
        from webauthn.helpers import structs

        holder = _holder(caller)
        alike = (each for each in await self.of(caller.principal_id) if each.holder == holder)
        options = webauthn.generate_registration_options(
            rp_id=_host(origin),
            rp_name="Emma",
            user_name=caller.name,
            user_id=digest(caller.principal_id, holder).encode(),  # A device keeps one passkey for each.
            challenge=self._challenges.new(holder),
            authenticator_selection=structs.AuthenticatorSelectionCriteria(
                resident_key=structs.ResidentKeyRequirement.REQUIRED,
                user_verification=structs.UserVerificationRequirement.REQUIRED,
            ),
            exclude_credentials=[
                structs.PublicKeyCredentialDescriptor(webauthn.base64url_to_bytes(each.id)) for each in alike
            ],
        )
        return webauthn.options_to_json(options)

    async def add(self, caller: Caller, origin: str, answer: str) -> None:
        import webauthn
        from webauthn import helpers

        with self._verifying():
            credential = helpers.parse_registration_credential_json(answer)
            challenge = self._open_challenge(_holder(caller), credential.response.client_data_json)
            verified = webauthn.verify_registration_response(
                credential=credential,
                expected_challenge=challenge,
                expected_rp_id=_host(origin),
                expected_origin=origin,
                require_user_verification=True,
            )
        self._challenges.meet(challenge)
        row = {"id": helpers.bytes_to_base64url(verified.credential_id), "principal_id": caller.principal_id}
        row |= {"holder": _holder(caller)}
        proof = {"public_key": verified.credential_public_key, "sign_count": verified.sign_count}

        def save(tx: Transaction) -> None:
            if len(tx.find(Passkey, principal_id=caller.principal_id)) >= MAX_EACH:
                raise Invalid(Phrase("You can have {most} passkeys. Remove one first.", most=MAX_EACH))
            if not tx.insert_new(Passkey, **row, **proof, created_at=time.time()):
                raise Refused(NOT_ACCEPTED)
            audit.record(tx, caller.principal_id, "passkey.add", channel=caller.channel)

        await self._system.write(save)

    async def remove(self, caller: Caller, passkey_id: str) -> None:
        def delete(tx: Transaction) -> None:
            if not tx.delete(Passkey, id=passkey_id, principal_id=caller.principal_id):
                raise NotFound(Phrase("You have no such passkey."))
            audit.record(tx, caller.principal_id, "passkey.remove")

        await self._system.write(delete)

    def options_to_sign_in(self, origin: str) -> str:
        import webauthn
        from webauthn.helpers.structs import UserVerificationRequirement

        options = webauthn.generate_authentication_options(
            rp_id=_host(origin),
            challenge=self._challenges.new(""),
            user_verification=UserVerificationRequirement.REQUIRED,
        )
        return webauthn.options_to_json(options)

    async def holder_of(self, origin: str, answer: str) -> Caller:
        """Returns whose passkey has answered a challenge, if the account or key behind it is still theirs."""
        import webauthn
        from webauthn import helpers

        with self._verifying():
            credential = helpers.parse_authentication_credential_json(answer)
            passkey_id = helpers.bytes_to_base64url(credential.raw_id)
        passkey = await self._system.read(lambda tx: tx.get(Passkey, id=passkey_id))
        with self._verifying():
            if passkey is None:
                raise LookupError
            challenge = self._open_challenge("", credential.response.client_data_json)
            verified = webauthn.verify_authentication_response(
                credential=credential,
                expected_challenge=challenge,
                expected_rp_id=_host(origin),
                expected_origin=origin,
                credential_public_key=passkey.public_key,
                credential_current_sign_count=passkey.sign_count,
                require_user_verification=True,
            )
        self._challenges.meet(challenge)
        use = {"sign_count": verified.new_sign_count, "used_at": time.time()}
        await self._system.write(lambda tx: tx.update(Passkey, {"id": passkey_id}, **use))
        try:
            return await self._resolver.resolve_again(claim_in(passkey), passkey.principal_id)
        except Refused as refusal:
            raise refusal if refusal.code == "suspended" else Refused(NOT_ACCEPTED) from None

    def _open_challenge(self, purpose: str, client_data: bytes) -> bytes:
        from webauthn.helpers import parse_client_data_json

        challenge = parse_client_data_json(client_data).challenge
        if not self._challenges.is_open(purpose, challenge):
            raise LookupError
        return challenge

    @contextmanager
    def _verifying(self) -> Iterator[None]:
        """The library lets many kinds of error through for malformed input, and each of them means no."""
        try:
            yield
        except Exception:
            raise self._resolver.refuse("browser", Refused(NOT_ACCEPTED, code="invalid_passkey")) from None


def _holder(caller: Caller) -> str:
    return msgspec.json.encode(caller.claim).decode()


def _host(origin: str) -> str:
    if host := urlsplit(origin).hostname:
        return host
    raise Refused(NOT_ACCEPTED)
