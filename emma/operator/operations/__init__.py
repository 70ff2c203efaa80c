"""What the operator can do, from the command line or the console.

An operation is a public coroutine of one of the classes below: `people.add` is `PeopleOperations.add`. It takes the
operator and plain values, and returns plain values. An async generator reports as it goes.
Each change commits together with its audit entry, and none returns a person's content, except the audited export.
"""

from dataclasses import dataclass

from emma.operator.operations.audit import AuditOperations
from emma.operator.operations.backups import BackupOperations
from emma.operator.operations.channels import ChannelOperations
from emma.operator.operations.console import ConsoleOperations
from emma.operator.operations.data import DataOperations
from emma.operator.operations.doctor import DoctorOperations
from emma.operator.operations.first_run import FirstRunOperations
from emma.operator.operations.imports import ImportOperations
from emma.operator.operations.keys import KeyOperations
from emma.operator.operations.knowledge import KnowledgeOperations
from emma.operator.operations.models import ModelOperations
from emma.operator.operations.people import PeopleOperations
from emma.operator.operations.rules import RulesOperations
from emma.operator.operations.spaces import SpaceOperations
from emma.operator.operations.terminal import TerminalOperations
from emma.operator.operations.tools import ToolOperations
from emma.operator.operations.usage import UsageOperations


@dataclass(frozen=True)
class Operations:
    """Names each group of operations, as a command asks for it."""

    audit: AuditOperations
    backups: BackupOperations
    channels: ChannelOperations
    console: ConsoleOperations
    data: DataOperations
    doctor: DoctorOperations
    first_run: FirstRunOperations
    imports: ImportOperations
    keys: KeyOperations
    knowledge: KnowledgeOperations
    models: ModelOperations
    people: PeopleOperations
    rules: RulesOperations
    spaces: SpaceOperations
    terminal: TerminalOperations
    tools: ToolOperations
    usage: UsageOperations
