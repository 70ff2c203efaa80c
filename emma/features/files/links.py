"""A link's token is a random id and its signature. It says nothing about an owner, a mode or a path."""

import hashlib
import hmac
import re

from itsdangerous import Signer, base64_decode

ID_LENGTH = 16
# Hexadecimal, because chat apps take `_` for emphasis and leave a final `-` out of a link.
TOKEN = re.compile(r"[0-9a-f]{48}")


class Links:
    def __init__(self, base: str, secret: str) -> None:
        self._base = base
        self._signer = Signer(secret, salt="download", key_derivation="hmac", digest_method=hashlib.sha256)

    def url(self, file_id: str) -> str:
        return f"{self._base}/files/{self._token(file_id)}"

    def id_in(self, token: str) -> str | None:
        file_id = token[:ID_LENGTH]
        return file_id if TOKEN.fullmatch(token) and hmac.compare_digest(token, self._token(file_id)) else None

    def _token(self, file_id: str) -> str:
        return file_id + base64_decode(self._signer.get_signature(file_id))[:16].hex()
