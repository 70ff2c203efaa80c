"""A person's own credentials for tool servers and calendars, and what they allow. No credential is ever shown."""

from sqlmodel import Field

from emma.homes.tables.base import Exempt, Labelled, LabelledRow, StateTable, plain_text


class ToolCredential(StateTable, table=True):
    __tablename__ = "tool_credentials"
    access = Exempt("A credential is never shown, and only a surface cleared for its server can use or change it.")

    server_id: str = Field(primary_key=True)  # Not its name, which the operator could give to another server later
    secret: str


class AllowedTool(StateTable, table=True):
    """A tool that changes something, and that the person lets run without asking."""

    __tablename__ = "allowed_tools"
    access = Exempt("It names a tool, and only a surface that is offered the tool can use or change it.")

    key: str = Field(primary_key=True)  # `calendar`, or a server's id and its tool's name


class StoredCalendar(StateTable, LabelledRow, table=True):
    """A calendar that the person has connected. Its label is that of its events."""

    __tablename__ = "calendars"
    access = Labelled({"name": plain_text})

    id: str = Field(primary_key=True)
    name: str
    account: str  # JSON: its address and password, which are never shown
