"""SQLite files: stamped, versioned, durable, and each used through one connection."""

from emma.base.db.database import Database
from emma.base.db.schema import Schema
from emma.base.db.transaction import Row, Transaction, compiled

__all__ = ["Database", "Row", "Schema", "Transaction", "compiled"]
