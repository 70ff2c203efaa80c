"""The tables of `system.db`. Each is declared beside the code that uses it, and exists only if it is listed here."""

from sqlalchemy import MetaData

from emma.base.audit.log import AuditEntry
from emma.base.audit.refusals import RefusalCount
from emma.base.db.schema import Schema
from emma.base.db.system import MIGRATIONS, SystemTable
from emma.features.files.expiry import Sweep
from emma.features.files.public import PublicCopy
from emma.features.memory.extractor import UnreadHome
from emma.features.memory.indexer import IndexedWith
from emma.features.reminders.due_list import Due
from emma.features.spaces.tables import SPACE_TABLES
from emma.features.tools.servers import Grant, StoredServer
from emma.features.tools.switches import StoredSwitch
from emma.features.usage.tables import DayOfUse, DayTotal, StoredBudget
from emma.identity.passkeys import Passkey
from emma.identity.sign_ins import SignIn
from emma.identity.tables import (
    Binding,
    ChannelClearance,
    ChatUse,
    ChatWriter,
    Erasure,
    Invitation,
    Key,
    KeyRecord,
    ListedHome,
    Principal,
)
from emma.models.catalog import ModelChoice, StoredModel
from emma.turn.system_rules import RulesVersion

TABLES: list[type[SystemTable]] = [
    SignIn,
    Principal,
    Binding,
    Key,
    KeyRecord,
    Passkey,
    Invitation,
    ChannelClearance,
    Erasure,
    ChatWriter,
    ChatUse,
    ListedHome,
    AuditEntry,
    RefusalCount,
    Sweep,
    PublicCopy,
    Due,
    StoredServer,
    Grant,
    StoredSwitch,
    StoredBudget,
    DayOfUse,
    DayTotal,
    RulesVersion,
    IndexedWith,
    UnreadHome,
    StoredModel,
    ModelChoice,
    *SPACE_TABLES,
]


def _metadata() -> MetaData:
    listed = MetaData()
    for table in TABLES:
        SystemTable.metadata.tables[str(table.__tablename__)].to_metadata(listed)
    return listed


SYSTEM = Schema("system", _metadata(), migrations=MIGRATIONS)
