"""A person's own credentials for tool servers. No route, page or prompt ever shows one."""

from sqlmodel import Field

from emma.homes.tables.base import StateTable


class ToolCredential(StateTable, table=True):
    __tablename__ = "tool_credentials"

    server_id: str = Field(primary_key=True)  # Not its name, which the operator could give to another server later
    secret: str
