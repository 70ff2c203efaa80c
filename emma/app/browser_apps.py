"""Builds the apps of the two ports that a browser visits, each page with the parts that it uses."""

from functools import partial

from emma.api import health, webhooks
from emma.app.services import Services
from emma.identity import sign_ins
from emma.identity.authority import Caller, Operator
from emma.operator.console import metrics
from emma.operator.console.audit import AuditPage
from emma.operator.console.channels import ChannelsPage
from emma.operator.console.keys import KeysPage
from emma.operator.console.knowledge import KnowledgePage
from emma.operator.console.models import ModelsPage
from emma.operator.console.overview import OverviewPage
from emma.operator.console.people import PeoplePage
from emma.operator.console.rules import RulesPage
from emma.operator.console.spaces import SpaceListPage
from emma.operator.console.usage import UsagePage
from emma.operator.operations import Operations
from emma.operator.operations.data import SelfService
from emma.web import files, joining, rendering, signing_in
from emma.web.chat.page import ChatPage
from emma.web.chat.sending import ChatTurns
from emma.web.chat.showing import Typesetter
from emma.web.locales import own_locale
from emma.web.me.access import AccessPage
from emma.web.me.conversations import ConversationsPage
from emma.web.me.data import DataPage
from emma.web.me.files import FilesPage
from emma.web.me.memories import MemoriesPage
from emma.web.me.profile import ProfilePage
from emma.web.me.proposals import ProposalsPage
from emma.web.me.reminders import RemindersPage
from emma.web.me.spaces import SpacesPage
from emma.web.me.tools import ToolsPage
from emma.web.missing import with_pages_for_missing
from emma.web.origins import Address, PagesApp
from emma.web.site import Site


def public_app(services: Services, operations: Operations, operator: Operator) -> PagesApp:
    site = own_site(services, SelfService(operations.data, operator))
    routers = [
        webhooks.routes(services.channel_manager),
        files.routes(services.downloads, services.system, services.resolver, services.homes),
        site.router,
        signing_in.by_link(site),
        signing_in.by_key(site, services.resolver),
        joining.by_invitation(site, services.enrollment, services.homes, services.due_list),
        joining.by_passkey(site, services.passkeys),
        rendering.router,
        health.routes(services.safety),
    ]
    address = Address(services.settings.public_port, services.settings.public_url)
    return with_pages_for_missing(PagesApp(routers, address, services.homes.locale, is_english=False), site)


def console_app(services: Services, operations: Operations, operator: Operator) -> PagesApp:
    site = console_site(services, operations, operator)
    routers = [
        metrics.routes(services.assistant.stats, services.refusals, operations.channels, operator),
        site.router,
        signing_in.by_link(site),
        rendering.router,
        health.routes(services.safety),
    ]
    address = Address(services.settings.console_port)
    return with_pages_for_missing(PagesApp(routers, address, services.homes.locale, is_english=True), site)


def own_site(services: Services, own_data: SelfService) -> Site[Caller]:
    """Returns a person's own pages, in the order of their menu."""
    memories = MemoriesPage(homes=services.homes, memory=services.memory)
    typesetter = Typesetter(services.worker, services.settings.link_base)
    turns = ChatTurns(
        homes=services.homes, assistant=services.assistant, transcriber=services.transcriber, typesetter=typesetter
    )
    sections = [
        ChatPage(homes=services.homes, models=services.models, turns=turns, passkeys=services.passkeys).section(),
        ConversationsPage(
            homes=services.homes, runs=services.runs, search=services.conversation_search, typesetter=typesetter
        ).section(),
        memories.section(),
        ProposalsPage(
            homes=services.homes, memory=services.memory, assistant=services.assistant, memories_page=memories
        ).section(),
        RemindersPage(homes=services.homes, due_list=services.due_list, phones=services.phones).section(),
        SpacesPage(services.spaces, services.space_chat.memberships, services.space_chat.reminders).section(),
        FilesPage(homes=services.homes, downloads=services.downloads).section(),
        ToolsPage(toolbox=services.toolbox).section(),
        ProfilePage(homes=services.homes, due_list=services.due_list).section(),
        AccessPage(system=services.system, directory=services.directory, passkeys=services.passkeys).section(),
        DataPage(own_data).section(),
    ]
    signed_in = partial(sign_ins.signed_in, services.resolver)
    return Site("me", services.system, signed_in, sections, partial(own_locale, services.homes))


def console_site(services: Services, operations: Operations, operator: Operator) -> Site[Operator]:
    """Returns the console's pages, in the order of their menu."""

    async def signed_in(session: sign_ins.SignIn) -> Operator:
        return operator.acting_for(session.holder)

    usage = UsagePage(usage=operations.usage)
    models = ModelsPage(operations=operations.models, models=services.models, health=services.assistant.router.health)
    sections = [
        OverviewPage(
            models_page=models,
            people=operations.people,
            knowledge=operations.knowledge,
            usage=operations.usage,
            channels=operations.channels,
            audit=operations.audit,
            backups=operations.backups,
            public_url=services.settings.public_url,
        ).section(),
        PeoplePage(
            people=operations.people,
            channels=operations.channels,
            keys=operations.keys,
            usage=operations.usage,
            data=operations.data,
            usage_page=usage,
        ).section(),
        KeysPage(keys=operations.keys).section(),
        RulesPage(operations=operations.rules).section(),
        KnowledgePage(knowledge=operations.knowledge).section(),
        models.section(),
        SpaceListPage(operations.spaces).section(),
        ChannelsPage(channels=operations.channels).section(),
        usage.section(),
        AuditPage(audit=operations.audit, people=operations.people).section(),
    ]
    return Site("console", services.system, signed_in, sections)
