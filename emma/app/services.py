"""Wiring: the parts of Emma, opened on one data folder by the process that holds its lock."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from emma.base.audit.refusals import Refusals
from emma.base.db import Database
from emma.base.db.system import SYSTEM
from emma.base.errors import StorageError
from emma.base.settings import ModelSettings, Settings, load_settings
from emma.base.worker import Worker
from emma.channels.channel import AnyChannel
from emma.channels.email.settings import EmailSettings
from emma.channels.line.settings import LineSettings
from emma.channels.manager import ChannelManager
from emma.channels.reminder_sender import ReminderSender
from emma.channels.telegram.settings import TelegramSettings
from emma.features.account.chat import account
from emma.features.account.sign_in import sign_in
from emma.features.conversations import retention
from emma.features.conversations.chat import conversation
from emma.features.files.chat import files
from emma.features.files.downloads import Downloads
from emma.features.files.links import Links
from emma.features.knowledge.chat import share
from emma.features.knowledge.library import Knowledge
from emma.features.memory.chat import remembering
from emma.features.memory.extractor import ExtractionSettings, Extractor
from emma.features.memory.memory import Memory
from emma.features.proposals import proposals
from emma.features.reminders.chat import reminders
from emma.features.reminders.due_list import DueList
from emma.features.reminders.scheduler import Scheduler
from emma.features.tools.chat import outside_tools
from emma.features.tools.toolbox import Toolbox
from emma.features.usage.chat import usage
from emma.features.usage.meter import Meter
from emma.homes.homes import Homes
from emma.homes.orphans import home_ids
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.enrollment import Enrollment
from emma.identity.resolver import Resolver
from emma.models.model import Model
from emma.operator.archive.earlier_chats import list_earlier_chats
from emma.text.scanner import Scanner
from emma.turn.assistant import Assistant
from emma.turn.commands import Commands
from emma.turn.runs import Runs
from emma.turn.safety import SafetyFilter, SafetySettings
from emma.turn.system_rules import SystemRules


@dataclass(frozen=True)
class Services:
    """For the edges alone (routes, pages, admin operations). Everything below them is handed only what it needs."""

    folder: Path
    settings: Settings
    system: Database
    directory: Directory
    refusals: Refusals
    resolver: Resolver
    enrollment: Enrollment
    homes: Homes
    rules: SystemRules
    scanner: Scanner
    worker: Worker
    model: Model | None
    knowledge: Knowledge
    downloads: Downloads
    meter: Meter
    due_list: DueList
    toolbox: Toolbox
    memory: Memory
    safety: SafetyFilter
    assistant: Assistant
    runs: Runs
    channel_manager: ChannelManager
    databases: Sequence[Database]  # Those that belong to the whole install
    list_earlier_chats: Callable[[], Awaitable[None]]
    upkeep: asyncio.Lock  # Held by backup, restore and erasure, which must not overlap
    # Run by the daemon until it cancels them. A command that runs in process starts none.
    background: Sequence[Callable[[], Awaitable[None]]]


def _system_database(folder: Path) -> Database:
    """A new one beside people's homes would pass for an install that nobody has joined."""
    if not (folder / "system.db").exists() and home_ids(folder):
        raise StorageError("The system database is missing. The operator can run `emma doctor`.")
    return Database.ensure(folder / "system.db", SYSTEM)


@asynccontextmanager
async def open_services(folder: Path, operator: Operator) -> AsyncIterator[Services]:
    settings, model_settings = load_settings(folder), ModelSettings.load(folder)
    telegram, line, email = TelegramSettings.load(folder), LineSettings.load(folder), EmailSettings.load(folder)
    sections = (settings, model_settings, telegram, line, email)
    scanner = Scanner([str(folder), *(secret for section in sections for secret in section.secrets())])
    async with AsyncExitStack() as stack:
        worker = Worker()
        stack.push_async_callback(worker.close)
        system = _system_database(folder)
        stack.push_async_callback(system.close)
        refusals = Refusals(system)
        stack.push_async_callback(refusals.close)
        homes = Homes(folder, scanner, worker)
        stack.push_async_callback(homes.close)
        model = Model(model_settings, scanner) if model_settings.url else None
        if model:
            stack.push_async_callback(model.close)
        knowledge = Knowledge(folder, scanner, model, worker)
        stack.push_async_callback(knowledge.close)
        safety = SafetyFilter(SafetySettings.load(folder), model)

        directory = Directory(system)
        resolver = Resolver(directory, refusals)
        enrollment = Enrollment(directory, resolver)
        rules = await SystemRules.load(system)
        links = Links(settings.link_base, settings.signing_secret.get_secret_value())
        downloads = Downloads(folder, system, homes, worker, links)
        meter = await Meter.load(system)
        stack.push_async_callback(meter.close)
        due_list = await DueList.load(system)
        toolbox = await Toolbox.load(system, homes)
        stack.push_async_callback(toolbox.close)

        extractor = Extractor(ExtractionSettings.load(folder), homes, resolver, model)
        memory = Memory(directory, extractor, worker)

        abilities = [
            conversation(homes),
            remembering(memory, scanner),
            reminders(due_list),
            share(knowledge, directory),
            outside_tools(toolbox, scanner),
            files(downloads, scanner),
            sign_in(system, settings.link_base),
            usage(meter),
            account(directory, due_list),
        ]
        channels: list[AnyChannel] = []  # Each is loaded only where it is set up, to spare its libraries' memory.
        if email.address:
            from emma.channels.email.channel import Email
            from emma.channels.email.handoff import handoff

            channels.append(Email(email, folder, settings.link_base, worker))
            abilities.append(handoff(directory, resolver, scanner, lambda: channel_manager.outbox))
        abilities.append(proposals(abilities))
        assistant = Assistant(
            resolver=resolver,
            homes=homes,
            rules=rules,
            knowledge=knowledge,
            scanner=scanner,
            worker=worker,
            model=model,
            meter=meter,
            due_list=due_list,
            safety=safety,
            abilities=abilities,
            commands=Commands(command for ability in abilities for command in ability.commands),
            marker_secret=settings.signing_secret.get_secret_value(),
        )
        runs = Runs(assistant, homes)
        stack.push_async_callback(runs.close)
        if telegram.token:
            from emma.channels.telegram.channel import Telegram

            channels.append(Telegram(telegram, settings.public_url, assistant.commands.all))
        if line.token:
            from emma.channels.line.channel import Line

            channels.append(Line(line, settings.link_base))
        channel_manager: ChannelManager = ChannelManager(folder, enrollment, assistant, worker, channels)
        stack.push_async_callback(channel_manager.close)
        scheduler = Scheduler(due_list, homes, resolver, ReminderSender(assistant, channel_manager.outbox), operator)
        background: list[Callable[[], Awaitable[None]]] = [channel_manager.run, scheduler.run, extractor.run]
        background.append(partial(downloads.keep_sweeping, operator))
        if settings.retention_days:
            background.append(partial(retention.keep_only, settings.retention_days, directory, homes, operator))
        yield Services(
            folder=folder,
            settings=settings,
            system=system,
            directory=directory,
            refusals=refusals,
            resolver=resolver,
            enrollment=enrollment,
            homes=homes,
            rules=rules,
            scanner=scanner,
            worker=worker,
            model=model,
            knowledge=knowledge,
            meter=meter,
            downloads=downloads,
            due_list=due_list,
            toolbox=toolbox,
            assistant=assistant,
            runs=runs,
            channel_manager=channel_manager,
            databases=[channel_manager.store.database, knowledge.database, system],
            list_earlier_chats=partial(list_earlier_chats, directory, homes, operator),
            upkeep=asyncio.Lock(),
            background=background,
            memory=memory,
            safety=safety,
        )
