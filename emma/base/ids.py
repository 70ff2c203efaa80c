"""Identifiers and secrets. All of Emma's randomness comes from here."""

import hashlib
import secrets


def new_id(length: int = 24) -> str:
    return secrets.token_hex(length)[:length]


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def new_code(alphabet: str, length: int) -> str:
    return "".join(secrets.choice(alphabet) for _ in range(length))


def digest(*parts: str) -> str:
    """Hashes a secret or a name for storing. Lengths keep ("ab", "c") apart from ("a", "bc")."""
    return hashlib.sha256("".join(f"{len(part)}:{part}" for part in parts).encode()).hexdigest()
