"""The two kinds of file in a home."""

from emma.base.db import Schema
from emma.homes import migrations
from emma.homes.statements import tables_in
from emma.homes.tables import (
    conversations,
    downloads,
    learning,
    memory,
    message_vectors,
    profile,
    proposals,
    reminders,
    responses,
    tools,
)
from emma.homes.tables.base import ResponseTable, StateTable

TABLE_MODULES = (conversations, downloads, learning, memory, profile, proposals, reminders, responses, tools)

STATE = Schema(
    "state",
    StateTable.metadata,
    (*memory.EXTRA_DDL, *message_vectors.DDL),
    [
        migrations.record_sources,
        migrations.add_vectors,
        migrations.add_learning,
        migrations.add_message_vectors,
        migrations.add_calendars,
        migrations.add_kept_out,
    ],
)
RESPONSES = Schema("response_store", ResponseTable.metadata)

# Emma does not start with a table that nothing would hold to a clearance.
tables_in(STATE.metadata)
tables_in(RESPONSES.metadata)
