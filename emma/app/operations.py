"""Builds the admin operations, each with the parts that it uses."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from emma.app.services import Services, open_services
from emma.base.errors import StorageError
from emma.identity.authority import Operator
from emma.operator.archive import restore
from emma.operator.operations import Operations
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

log = logging.getLogger(__name__)


def build_operations(services: Services) -> Operations:
    channels = ChannelOperations(
        system=services.system,
        directory=services.directory,
        channel_manager=services.channel_manager,
        context=services.channel_context,
    )
    keys = KeyOperations(directory=services.directory)
    people = PeopleOperations(
        folder=services.folder,
        directory=services.directory,
        homes=services.homes,
        keys=keys,
        channels=channels,
        downloads=services.downloads,
    )
    return Operations(
        audit=AuditOperations(system=services.system, refusals=services.refusals, directory=services.directory),
        backups=BackupOperations(
            folder=services.folder,
            system=services.system,
            directory=services.directory,
            homes=services.homes,
            downloads=services.downloads,
            due_list=services.due_list,
            databases=services.databases,
            upkeep=services.upkeep,
        ),
        channels=channels,
        console=ConsoleOperations(system=services.system, console_port=services.settings.console_port),
        data=DataOperations(
            system=services.system,
            directory=services.directory,
            homes=services.homes,
            worker=services.worker,
            knowledge=services.knowledge,
            spaces=services.spaces,
            downloads=services.downloads,
            channel_manager=services.channel_manager,
            upkeep=services.upkeep,
            list_earlier_chats=services.list_earlier_chats,
        ),
        doctor=DoctorOperations(
            folder=services.folder,
            settings=services.settings,
            system=services.system,
            directory=services.directory,
            homes=services.homes,
            models=services.models,
            embedder=services.embedder,
            indexer=services.indexer,
            databases=services.databases,
            channels=channels,
            people=people,
        ),
        first_run=FirstRunOperations(
            directory=services.directory, resolver=services.resolver, link_base=services.settings.link_base
        ),
        imports=ImportOperations(
            system=services.system,
            directory=services.directory,
            homes=services.homes,
            scanner=services.scanner,
            indexer=services.indexer,
            people=people,
        ),
        keys=keys,
        knowledge=KnowledgeOperations(
            system=services.system, directory=services.directory, knowledge=services.knowledge
        ),
        models=ModelOperations(models=services.models, assistant=services.assistant),
        people=people,
        rules=RulesOperations(rules=services.rules),
        spaces=SpaceOperations(services.spaces),
        terminal=TerminalOperations(resolver=services.resolver, assistant=services.assistant),
        tools=ToolOperations(
            directory=services.directory, homes=services.homes, scanner=services.scanner, toolbox=services.toolbox
        ),
        usage=UsageOperations(system=services.system, meter=services.meter),
    )


@asynccontextmanager
async def recovered_services(folder: Path, operator: Operator) -> AsyncIterator[Services]:
    """Opens the services, and finishes whatever a crash left half done."""
    restore.finish(folder)
    async with open_services(folder, operator) as services:
        operations = build_operations(services)
        try:
            await operations.backups.finish_restore(operator)
            await services.list_earlier_chats()
            await operations.data.finish_erasures(operator)
            await operations.people.clear_leftovers(operator)
        except (StorageError, OSError) as error:
            log.error("What a crash left is not all cleared up, and will be taken up at the next start: %s", error)
        yield services
