"""Backups in the age format, which the `age` program reads too.

Only ciphertext reaches the backup's own disk. The plain zip file lies in the data folder for as long as it is needed.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from emma.base.errors import Invalid

PLAIN_FILE = ".backup-plain.zip"
OPENINGS = (b"age-encryption.org/v1\n", b"-----BEGIN AGE ENCRYPTED FILE-----")
SECRET_KEY = re.compile(r"^AGE-SECRET-KEY-1\w+", re.MULTILINE)
SHORTEST_PASSPHRASE = 12
MOST_BYTES_FOR_A_PASSPHRASE = 1_000_000_000  # The library streams only to keys.


@dataclass(frozen=True)
class Encryption:
    """To whom a backup is encrypted: age keys, a passphrase, or neither."""

    recipients: Sequence[str] = ()
    passphrase: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.recipients and self.passphrase is not None:
            raise Invalid("A backup is encrypted to age keys or to a passphrase, not to both.")
        if self.passphrase is not None and len(self.passphrase) < SHORTEST_PASSPHRASE:
            raise Invalid(f"A passphrase has at least {SHORTEST_PASSPHRASE} characters.")
        for recipient in self.recipients:
            _public_key(recipient)

    def __bool__(self) -> bool:
        return bool(self.recipients or self.passphrase)


def encrypt(plain: Path, target: Path, encryption: Encryption) -> None:
    """Writes `target` and syncs it. The library holds the interpreter's lock, so the daemon calls this in a worker."""
    if encryption.passphrase and plain.stat().st_size > MOST_BYTES_FOR_A_PASSPHRASE:
        raise Invalid("A backup of over 1 GB is too large for a passphrase. Encrypt it to an age key.")
    with plain.open("rb") as source, _written(target) as output:
        if encryption.passphrase:
            output.write(_age().passphrase.encrypt(source.read(), encryption.passphrase))
        else:
            _age().encrypt_io(source, output, [_public_key(key) for key in encryption.recipients])


def is_encrypted(backup: Path) -> bool:
    with backup.open("rb") as file:
        return file.read(64).startswith(OPENINGS)


def decrypt(backup: Path, plain: Path, keys: Sequence[str], passphrase: str | None) -> None:
    age = _age()
    try:
        with backup.open("rb") as source, _written(plain) as output:
            if passphrase:
                output.write(age.passphrase.decrypt(source.read(), passphrase))
            else:
                age.decrypt_io(source, output, [age.x25519.Identity.from_str(key) for key in keys])
    except (age.DecryptError, age.IdentityError, OSError) as error:
        wrong = "the passphrase is wrong" if passphrase else "it is for another key"
        raise Invalid(f"{backup} did not open: {wrong}, or it is damaged ({error}). Nothing was changed.") from None


def wants_key(backup: Path) -> bool:
    """Returns whether a backup's header says that a passphrase would be of no use."""
    with backup.open("rb") as file:
        return file.readline(64) == OPENINGS[0] and not file.readline(64).startswith(b"-> scrypt ")


@contextmanager
def plain_file(data_folder: Path, backup: Path) -> Iterator[Path]:
    """Lends the place for a backup's plain form. An error about that file names the backup instead."""
    plain = data_folder / PLAIN_FILE
    try:
        yield plain
    except Invalid as error:
        raise Invalid(error.message.replace(str(plain), str(backup))) from None
    finally:
        plain.unlink(missing_ok=True)


class _Output:
    """Keeps the error of a failed write, which the library would lose if it came with its last bytes."""

    def __init__(self, file: Any) -> None:
        self.error: OSError | None = None
        self._file = file
        self.flush = lambda: None

    def write(self, data: bytes) -> int:
        try:
            return int(self._file.write(data))
        except OSError as error:
            self.error = error
            raise


@contextmanager
def _written(path: Path) -> Iterator[_Output]:
    path.touch(mode=0o600)
    try:
        with path.open("wb") as file:
            output = _Output(file)
            try:
                yield output
            finally:
                if output.error:
                    raise output.error
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if error.errno is None:  # The library's own, about what it read
            raise
        raise Invalid(f"The backup could not be written out: {error.strerror}.") from None


def _public_key(text: str) -> Any:
    try:
        return _age().x25519.Recipient.from_str(text)
    except _age().RecipientError:
        # It is not quoted, since the likely mistake is the secret key.
        raise Invalid("That is not an age public key. One starts with age1, and `age-keygen` makes it.") from None


def _age() -> ModuleType:
    import pyrage  # type: ignore[import-untyped]

    module: ModuleType = pyrage
    return module
