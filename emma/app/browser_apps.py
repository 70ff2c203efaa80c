"""The apps of the two ports that a browser visits."""

from fastapi import APIRouter, FastAPI

from emma.api.app import new_app
from emma.app.services import Services
from emma.identity.authority import Operator
from emma.operator.console import console
from emma.operator.operations.data import SelfService
from emma.web import files, rendering, signing_in
from emma.web.me import me
from emma.web.origins import Address


def public_app(services: Services, own_data: SelfService, routers: list[APIRouter]) -> FastAPI:
    site = me(own_data)
    pages = [files.router, site.router, signing_in.by_link(site), signing_in.by_key(site), rendering.router]
    app = new_app(services, [*routers, *pages])
    app.state.address = Address(services.settings.public_port, services.settings.public_url)
    return app


def console_app(services: Services, operator: Operator, routers: list[APIRouter]) -> FastAPI:
    site = console(operator)
    app = new_app(services, [*routers, site.router, signing_in.by_link(site), rendering.router])
    app.state.address = Address(services.settings.console_port)
    return app
