"""A person's own credentials for tool servers. No route, page or prompt ever shows one."""

from sqlmodel import Field

from emma.homes.tables.base import Exempt, StateTable


class ToolCredential(StateTable, table=True):
    __tablename__ = "tool_credentials"
    access = Exempt("A credential is never shown, and only a surface cleared for its server can use or change it.")

    server_id: str = Field(primary_key=True)  # Not its name, which the operator could give to another server later
    secret: str
