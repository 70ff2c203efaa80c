"""The log. Emma writes no content to it; what could slip in by way of a library or an exception is taken out here."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from emma.text.scanner import Scanner

MAX_LOG_BYTES = 5_000_000
OLD_LOGS_KEPT = 3


class DiscreetFormatter(logging.Formatter):
    def __init__(self, scanner: Scanner) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._scanner = scanner

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler's rendering would be reused.
        return self._scanner.redact(super().format(record))

    def formatException(self, ei: Any) -> str:
        """Returns an error's place and type, but not its message, which may quote what was being handled."""
        return "".join(traceback.format_tb(ei[2])) + str(ei[0].__name__)


@contextmanager
def logging_to(folder: Path, level: str, scanner: Scanner) -> Iterator[None]:
    (folder / "logs").mkdir(mode=0o700, exist_ok=True)
    file = RotatingFileHandler(folder / "logs" / "emma.log", maxBytes=MAX_LOG_BYTES, backupCount=OLD_LOGS_KEPT)
    handlers: list[logging.Handler] = [file, logging.StreamHandler()] if sys.stderr.isatty() else [file]
    for handler in handlers:
        handler.setFormatter(DiscreetFormatter(scanner))
        logging.root.addHandler(handler)
    logging.raiseExceptions = False  # Or on a full disk, each record would be printed as it is, with a traceback.
    # Libraries stay at warnings: below that, they log URLs with tokens and statements with their values.
    logging.getLogger("emma").setLevel(level.upper())
    try:
        yield
    finally:
        for handler in handlers:
            logging.root.removeHandler(handler)
        file.close()
