"""Wiring: the parts of Emma, opened on one data folder by the process that holds its lock."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from emma.app.outside import outside_abilities
from emma.app.system_schema import SYSTEM
from emma.base.audit.refusals import Refusals
from emma.base.background import every
from emma.base.db import Database
from emma.base.durations import DAY
from emma.base.errors import StorageError
from emma.base.levels import Level
from emma.base.settings import ModelSettings, Settings, load_settings
from emma.base.worker import Worker
from emma.channels.channel import ChannelContext
from emma.channels.intake import Intake
from emma.channels.loading import close_channels, load_channel_settings, open_channels
from emma.channels.made_files import MadeFiles
from emma.channels.manager import ChannelManager
from emma.channels.message_store import MessageStore
from emma.channels.outbox import Outbox
from emma.channels.reminder_sender import ReminderSender
from emma.channels.responder import Responder
from emma.features.account.chat import account
from emma.features.account.sign_in import sign_in
from emma.features.calendars.accounts import Calendars
from emma.features.conversations import retention
from emma.features.conversations.chat import conversation
from emma.features.conversations.searching import ConversationSearch
from emma.features.conversations.summariser import Summariser
from emma.features.files.chat import files
from emma.features.files.downloads import COPY_SWEEP_INTERVAL, Downloads
from emma.features.files.links import Links
from emma.features.knowledge.chat import searching_again, share
from emma.features.knowledge.library import Knowledge
from emma.features.memory.chat import remembering
from emma.features.memory.extractor import ExtractionSettings, Extractor
from emma.features.memory.indexer import Indexer
from emma.features.memory.learning import Learning
from emma.features.memory.memory import Memory
from emma.features.model_choice.chat import model_choice
from emma.features.proposals import proposals
from emma.features.reminders.chat import ReminderChat
from emma.features.reminders.due_list import DueList
from emma.features.reminders.phones import Phones
from emma.features.reminders.scheduler import Scheduler
from emma.features.requests.answering import PlainRequests
from emma.features.requests.profile import ProfileRequests
from emma.features.spaces.announcing import Announcer
from emma.features.spaces.chat import SpaceChat
from emma.features.spaces.door import Spaces
from emma.features.spaces.store import SpaceStore
from emma.features.spaces.upkeep import SpaceUpkeep
from emma.features.tools.toolbox import Toolbox
from emma.features.topics import Topics
from emma.features.undo import undoing
from emma.features.usage.chat import usage
from emma.features.usage.meter import Meter
from emma.features.web.settings import WebSettings
from emma.homes.homes import Homes
from emma.homes.orphans import home_ids
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.enrollment import Enrollment
from emma.identity.passkeys import Passkeys
from emma.identity.resolver import Resolver
from emma.models.embedding.embedder import Embedder, EmbeddingSettings, open_embedder
from emma.models.registry import DefaultModelSettings, Models
from emma.models.transcription.transcriber import Transcriber, TranscriptionSettings
from emma.operator.archive.earlier_chats import list_earlier_chats
from emma.text.install_locale import install_locale
from emma.text.scanner import Scanner
from emma.turn.assistant import Assistant
from emma.turn.commands import Commands
from emma.turn.model_router import ModelRouter
from emma.turn.recalling import Recaller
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
    models: Models
    knowledge: Knowledge
    spaces: Spaces
    space_chat: SpaceChat
    downloads: Downloads
    meter: Meter
    due_list: DueList
    phones: Phones
    toolbox: Toolbox
    memory: Memory
    embedder: Embedder
    indexer: Indexer
    transcriber: Transcriber
    conversation_search: ConversationSearch
    safety: SafetyFilter
    assistant: Assistant
    runs: Runs
    channel_manager: ChannelManager
    channel_context: ChannelContext
    passkeys: Passkeys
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
    channel_settings = load_channel_settings(folder)
    web_settings = WebSettings.load(folder)
    sections = (settings, model_settings, web_settings, *channel_settings.values())
    scanner = Scanner([str(folder), *(secret for section in sections for secret in section.secrets())])
    async with AsyncExitStack() as stack:
        worker = Worker()
        stack.push_async_callback(worker.close)
        system = _system_database(folder)
        stack.push_async_callback(system.close)
        refusals = Refusals(system)
        stack.push_async_callback(refusals.close)
        homes = Homes(folder, scanner, worker, install_locale(settings))
        stack.push_async_callback(homes.close)
        models = Models(
            system, scanner, model_settings, Level.of_clearance(DefaultModelSettings.load(folder).clearance)
        )
        stack.push_async_callback(models.close)
        await models.load()
        embedder = open_embedder(EmbeddingSettings.load(folder), models, scanner, worker)
        stack.push_async_callback(embedder.close)
        transcriber = Transcriber(TranscriptionSettings.load(folder), models, worker)
        stack.push_async_callback(transcriber.close)
        knowledge = Knowledge(folder, scanner, models, worker, embedder)
        stack.push_async_callback(knowledge.close)
        safety = SafetyFilter(SafetySettings.load(folder), models)

        directory = Directory(system)
        stack.push_async_callback(directory.key_records.close)
        resolver = Resolver(directory, refusals)
        rules = await SystemRules.load(system)
        links = Links(settings.link_base, settings.signing_secret.get_secret_value())
        downloads = Downloads(folder, system, homes, worker, links)
        meter = await Meter.load(system)
        stack.push_async_callback(meter.close)
        due_list = await DueList.load(system)
        space_store = SpaceStore(homes.spaces, embedder)
        announcer = Announcer(system, homes, resolver, due_list, space_store, operator)
        space_upkeep = SpaceUpkeep(system, directory, homes, space_store, announcer, operator)
        spaces = Spaces(directory, space_store, space_upkeep, scanner, worker)
        space_chat = SpaceChat(spaces, homes, settings.other_names)
        topics = Topics()
        profile_requests = ProfileRequests(homes, topics, due_list)
        enrollment = Enrollment(directory, resolver, profile_requests.greet)
        toolbox = await Toolbox.load(system, homes, Calendars(web_settings, homes, spaces, worker), settings.link_base)
        stack.push_async_callback(toolbox.close)
        outside, briefing = outside_abilities(toolbox, scanner, embedder)

        extractor = Extractor(ExtractionSettings.load(folder), system, homes, resolver, models)
        indexer = Indexer(embedder, system, homes, operator, knowledge.index_batch)
        conversation_search = ConversationSearch(embedder, indexer)
        knowledge.on_unindexed = indexer.notice
        memory = Memory(directory, extractor, worker, embedder, indexer)
        learning = Learning(memory, extractor)

        store = MessageStore(folder)
        stack.push_async_callback(store.close)
        channel_context = ChannelContext(folder, settings, worker, scanner, directory, resolver)
        channels = open_channels(channel_settings, channel_context)
        stack.push_async_callback(close_channels, channels)
        made_files = MadeFiles(downloads, homes)
        outbox = Outbox(store, resolver, homes, worker, made_files, spaces, channels)
        stack.push_async_callback(outbox.close)

        phones = Phones(directory, resolver, channels)
        reminders = ReminderChat(due_list, phones, space_chat.reminding)
        abilities = [
            conversation(homes, conversation_search),
            remembering(memory, scanner),
            reminders.ability(),
            space_chat.ability(),
            share(knowledge, directory),
            searching_again(knowledge),
            files(downloads, scanner),
            sign_in(system, settings.link_base),
            usage(meter),
            model_choice(models),
            account(directory, due_list),
            *(ability for channel in channels.values() for ability in channel.abilities(outbox.send)),
            *outside,
        ]
        abilities += [proposals(abilities), undoing(abilities)]
        summariser = Summariser(resolver, models)
        stack.push_async_callback(summariser.close)
        commands = Commands(space_chat.also_in_groups(command) for ability in abilities for command in ability.commands)
        assistant = Assistant(
            summariser=summariser,
            resolver=resolver,
            homes=homes,
            rules=rules,
            recaller=Recaller(memory, space_chat.recall, knowledge, embedder),
            learning=learning,
            spaces=space_chat.recall,
            embedder=embedder,
            scanner=scanner,
            worker=worker,
            models=models,
            router=ModelRouter(models, homes),
            meter=meter,
            due_list=due_list,
            safety=safety,
            abilities=abilities,
            commands=commands,
            requests=PlainRequests(
                commands.all, reminders, profile_requests, space_chat.requests, settings.other_names
            ),
            briefing=briefing,
            topics=topics,
            marker_secret=settings.signing_secret.get_secret_value(),
        )
        runs = Runs(assistant, homes)
        stack.push_async_callback(runs.close)
        responder = Responder(enrollment, assistant, worker, transcriber, made_files, channels)
        intake = Intake(store, resolver, responder, outbox)
        stack.push_async_callback(intake.close)
        channel_manager = ChannelManager(store, intake, outbox)
        scheduler = Scheduler(due_list, homes, resolver, phones, ReminderSender(assistant, outbox), operator)
        background: list[Callable[[], Awaitable[None]]] = [
            channel_manager.run,
            scheduler.run,
            partial(space_upkeep.run, ReminderSender(assistant, outbox)),
            space_store.keep_indexing,
            learning.run,
            indexer.run,
            partial(downloads.keep_sweeping, operator),
            partial(every, COPY_SWEEP_INTERVAL, downloads.remove_expired_copies),
        ]
        if settings.retention_days:
            remove_quiet = partial(retention.remove_quiet, settings.retention_days, directory, homes, operator)
            background.append(partial(every, DAY, remove_quiet))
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
            models=models,
            knowledge=knowledge,
            spaces=spaces,
            space_chat=space_chat,
            meter=meter,
            downloads=downloads,
            due_list=due_list,
            phones=phones,
            toolbox=toolbox,
            assistant=assistant,
            runs=runs,
            channel_manager=channel_manager,
            channel_context=channel_context,
            passkeys=Passkeys(system, resolver),
            databases=[store.database, knowledge.database, system],
            list_earlier_chats=partial(list_earlier_chats, directory, homes, operator),
            upkeep=asyncio.Lock(),
            background=background,
            memory=memory,
            embedder=embedder,
            indexer=indexer,
            transcriber=transcriber,
            conversation_search=conversation_search,
            safety=safety,
        )
