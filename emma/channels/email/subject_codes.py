"""Mail from Microsoft's servers, whose signature proves who wrote it but not to whom.

Anyone who was sent such a mail could pass it on as if it were for Emma. So it is answered, but changes nothing. The
answer's subject holds a code, which a reply brings back under the signature, and that shows whom the reply is for.
"""

import hmac
import re
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from emma.base.ids import digest
from emma.base.phrases import Phrase
from emma.channels.email.reading import FORWARD
from emma.channels.email.sending import Heading
from emma.channels.messages import Incoming, StoredPhrase
from emma.models.messages import Attachment

CODE = re.compile(r" ?\[emma ([0-9a-f]{1,8})-([0-9a-f]{12})\]")
LONGEST_SUBJECT = 200
NOTHING_WAITS = 0
# These change nothing, or else hold an id or a number that only Emma can have given the sender.
NEEDS_NO_CODE = re.compile(r"/(help|start|whoami|usage|memories)\b|/(confirm|reject) +\w|/link +confirm +\d", re.I)
NOTHING_CHANGED = Phrase(
    "Your mail service does not sign whom a mail is for, so I have saved and changed nothing. If "
    "you asked me to, reply with just /confirm. Replies to this mail need no such step."
)


@dataclass(frozen=True)
class SubjectCodes:
    """A code is for one address, and names the mail that waits for `/confirm` by its place in the mailbox."""

    secret: str
    validity: int  # The mailbox's, under which its numbers hold

    def waiting_in(self, subject: str, address: str) -> int | None:
        """Returns the number in a subject's code, or None if it has no good one. A forward was for someone else."""
        code = None if FORWARD.match(subject) else CODE.search(subject)
        if code and hmac.compare_digest(code[2], self._seal(address, uid := int(code[1], 16))):
            return uid
        return None

    def unproven(self, message: Incoming, uid: int) -> Incoming:
        if message.answer or NEEDS_NO_CODE.match(message.text):
            return self.proven(message)
        return replace(self._with_code(message, uid), is_read_only=True, remark=StoredPhrase.of(NOTHING_CHANGED))

    def proven(self, message: Incoming, earlier: Incoming | None = None) -> Incoming:
        """`earlier` is the mail that waited, which no conversation holds."""
        message = self._with_code(message, NOTHING_WAITS)
        if earlier is None:
            return message
        if message.text.lower().strip(" .!") == "/confirm":
            return replace(earlier, id=f"{earlier.id} confirmed", chat=message.chat)  # So it acts once.
        attachments = (Attachment("the user's earlier mail", earlier.text), *earlier.attachments, *message.attachments)
        files = (*(replace(file, is_own_voice=False) for file in earlier.files), *message.files)
        return replace(message, attachments=attachments, files=files)

    def _with_code(self, message: Incoming, uid: int) -> Incoming:
        heading = msgspec.json.decode(message.chat.route, type=Heading)
        code = f"[emma {uid:x}-{self._seal(message.chat.address, uid)}]"
        heading = replace(heading, subject=f"{CODE.sub('', heading.subject)[:LONGEST_SUBJECT]} {code}")
        return replace(
            message, chat=replace(message.chat, route=heading.route), text=CODE.sub("", message.text).strip()
        )

    def _seal(self, address: str, uid: int) -> str:
        return digest(self.secret, "subject code", address, str(uid and self.validity), str(uid))[:12]
