"""SQLite files: stamped, versioned, durable, and each used through one connection."""

from emma.db.database import Database
from emma.db.schema import Schema
from emma.db.transaction import Row, Transaction, compiled

__all__ = ["Database", "Row", "Schema", "Transaction", "compiled"]
