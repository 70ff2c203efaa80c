"""How confidential a shared document is. Unlike a person's own levels, these say whether everyone may read it."""

import re
from enum import IntEnum

from emma.base.errors import Invalid

# A line of its own at the top of a document, as a stamp, a heading or a front-matter field.
MARKING = re.compile(
    r"^[\W_]{0,20}?(?:(?:sensitivity|classification|label)\W{1,6})?"
    r"(?:(strictly[ _-]confidential|strengt fortrolig)|confidential|fortrolig)"
    r"[\W_]{0,20}?(?:$|\s[-–—]\s|do not)",
    re.IGNORECASE | re.MULTILINE,
)
MARKING_REACH = 1000


class Label(IntEnum):
    PUBLIC = 0
    INTERNAL = 1
    CONFIDENTIAL = 2
    STRICTLY_CONFIDENTIAL = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")

    @classmethod
    def named(cls, name: str) -> "Label":
        label = cls.__members__.get(re.sub(r"[ -]", "_", name.strip().upper()))
        if label is None:
            raise Invalid(f"A label is one of {', '.join(map(str, cls))}, not {name!r}.")
        return label

    @classmethod
    def marked_on(cls, text: str) -> "Label":
        markings = MARKING.finditer(text[:MARKING_REACH])
        return max((cls.STRICTLY_CONFIDENTIAL if m[1] else cls.CONFIDENTIAL for m in markings), default=cls.PUBLIC)
