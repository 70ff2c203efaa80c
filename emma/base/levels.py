"""Sensitivity levels. They say on which of a person's own surfaces something may appear."""

from enum import IntEnum
from typing import Literal

from emma.base.errors import Invalid
from emma.base.phrases import Phrase

LevelName = Literal["open", "private", "sensitive", "forbidden"]
ClearanceName = Literal["open", "private", "sensitive"]


class Level(IntEnum):
    OPEN = 0
    PRIVATE = 1
    SENSITIVE = 2
    FORBIDDEN = 3

    def __str__(self) -> str:
        return self.name.lower()

    @classmethod
    def of_label(cls, name: str | None) -> "Level":
        """Parses a label. A missing or unknown one counts as private."""
        return cls.__members__.get((name or "").strip().upper(), cls.PRIVATE)

    @classmethod
    def of_clearance(cls, name: str) -> "Level":
        """Parses a clearance, strictly: a mistyped one must not grant anything, and none reaches `forbidden`."""
        level = cls.__members__.get(name.strip().upper())
        if level is None or level is cls.FORBIDDEN:
            raise Invalid(Phrase("A clearance is open, private or sensitive, not {name}.", name=repr(name)))
        return level
