"""A person's device, which makes passkeys and signs in with them, and its own record of which ones must work."""

import json
import os
from dataclasses import dataclass, field
from hashlib import sha256

import cbor2
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from rig import Tally, rows
from surfaces import Person
from webauthn.helpers import bytes_to_base64url

MOST_KEPT = 3
PRESENT_AND_VERIFIED, HAS_KEY = 0x05, 0x40


class Passkey:
    """Answers challenges as an authenticator does (WebAuthn, section 6), with no attestation."""

    def __init__(self, origin: str) -> None:
        self._origin, self._raw_id, self._key, self._uses = origin, os.urandom(16), Ed25519PrivateKey.generate(), 0
        self.id = bytes_to_base64url(self._raw_id)

    def register(self, options: dict) -> str:
        public = cbor2.dumps({1: 1, 3: -8, -1: 6, -2: self._key.public_key().public_bytes_raw()})
        data = self._data(options["rp"]["id"], HAS_KEY) + bytes(16) + b"\0\x10" + self._raw_id + public
        attestation = cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data})
        return self._answer(clientDataJSON=self._client_data("create", options), attestationObject=attestation)

    def sign(self, options: dict) -> str:
        client, data = self._client_data("get", options), self._data(options["rpId"], 0)
        signature = self._key.sign(data + sha256(client).digest())
        return self._answer(clientDataJSON=client, authenticatorData=data, signature=signature)

    def _data(self, host: str, flags: int) -> bytes:
        self._uses += 1
        return sha256(host.encode()).digest() + bytes([PRESENT_AND_VERIFIED | flags]) + self._uses.to_bytes(4)

    def _client_data(self, act: str, options: dict) -> bytes:
        client = {"type": f"webauthn.{act}", "challenge": options["challenge"], "origin": self._origin}
        return json.dumps(client).encode()

    def _answer(self, **parts: bytes) -> str:
        response = {name: bytes_to_base64url(part) for name, part in parts.items()}
        return json.dumps({"id": self.id, "rawId": self.id, "type": "public-key", "response": response})


@dataclass
class Device:
    person: Person
    tally: Tally
    kept: list[Passkey] = field(default_factory=list)
    unwanted: list[Passkey] = field(default_factory=list)  # Too old, or added with no answer
    removed: list[Passkey] = field(default_factory=list)
    sign_ins: int = 0

    async def use(self) -> None:
        """Removes old passkeys, adds one, and signs in with the oldest."""
        while self.unwanted:
            answer = await self.person.form("access/remove_passkey", id=self.unwanted[0].id)
            self.tally.expect("a passkey can be removed", answer.ok or "no such passkey" in answer.text, answer)
            self.removed.append(self.unwanted.pop(0))
            self.tally.expect("a removed passkey is refused", not await self._signs_in(self.removed[-1]))
        daemon = self.person.rig.daemon
        # A challenge ends with the process that gave it.
        self.tally.expect("a passkey can be added", await self._adds() or daemon is not self.person.rig.daemon)
        for passkey in self.kept[:1]:
            is_in = await self._signs_in(passkey)
            self.sign_ins += is_in
            self.tally.expect("a passkey that was added signs in", is_in or daemon is not self.person.rig.daemon)
        while len(self.kept) > MOST_KEPT:
            self.unwanted.append(self.kept.pop(0))

    def check_on_disk(self) -> None:
        stored = {id for (id,) in rows(self.person.rig.home / "system.db", "SELECT id FROM passkeys")}
        for passkey in (*self.kept, *self.removed):
            self.tally.expect("a passkey is stored until removed", (passkey.id in stored) == (passkey in self.kept))

    async def _adds(self) -> bool:
        options = (await self.person.form("access/passkey_options")).objects[0]
        self.unwanted.append(passkey := Passkey(self.person.rig.url("public")))
        if is_added := (await self.person.form("access/passkey", answer=passkey.register(options))).ok:
            self.kept.append(self.unwanted.pop())
        return is_added

    async def _signs_in(self, passkey: Passkey) -> bool:
        rig = self.person.rig
        origin = {"Origin": rig.url("public")}
        async with rig.http.post(f"{rig.url('public')}/login/by/passkey/options", headers=origin) as response:
            options = await response.json()
        return not await self.person.sign_in("/login/by/passkey", answer=passkey.sign(options))
