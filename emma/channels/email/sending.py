"""Writing a mail, and SMTP."""

import mimetypes
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from email import encoders, message_from_bytes
from email.header import Header
from email.mime.base import MIMEBase
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import formatdate
from typing import Self

import aiosmtplib
import msgspec

from emma.base.ids import digest
from emma.channels.channel import Rejected, TryAgain
from emma.channels.email.login import TIMEOUT, Login, unreachable
from emma.channels.markdown import unfetched
from emma.channels.messages import Outgoing, OutgoingFile
from emma.text.languages import language_named
from emma.text.translations import translator

IMPLICIT_TLS_PORT = 465
MAX_REFERENCES = 20
MAX_SUBJECT = 250
OWN_ID = re.compile(r"<emma\.([0-9a-f]{16})\.")

# The newer policy would encode a long Message-ID as it folds it, and so break the thread.
POLICY = compat32.clone(linesep="\r\n", max_line_length=0)


class Heading(msgspec.Struct, frozen=True):
    """A reply's subject and its place in a thread. Each message carries its own, as its chat's route."""

    subject: str = ""
    references: tuple[str, ...] = ()  # The thread's first mail first, and the one being answered last

    @classmethod
    def answering(cls, subject: str, references: list[str]) -> Self:
        kept = references[:1] + references[1:][-MAX_REFERENCES:]
        return cls((subject if subject.lower().startswith("re:") else f"Re: {subject}")[:MAX_SUBJECT], tuple(kept))

    @property
    def route(self) -> str:
        return msgspec.json.encode(self).decode()


def thread_of(references: list[str], mail_id: str) -> str:
    """Returns a mail's thread. Emma's Message-IDs name theirs, since some clients cite only the mail they answer."""
    own = next(filter(None, map(OWN_ID.match, references)), None)
    return own[1] if own else digest(references[0] if references else mail_id)[:16]


def render(message: Outgoing, own_address: str, link_base: str) -> list[bytes]:
    return [_compose(message, own_address, link_base)]


def _compose(message: Outgoing, own_address: str, link_base: str) -> bytes:
    """Writes a plain-text mail, with any doubtful address broken: a mail scanner would fetch it unasked."""
    heading = msgspec.json.decode(message.chat.route or "{}", type=Heading)
    say = translator(language_named(message.language) or "en")
    subject, unique = " ".join(heading.subject.split()) or say("A message from Emma"), digest(message.key)
    mail = MIMEText(unfetched(message.text, link_base, message.intact_links), "plain", "utf-8")
    mail["From"] = f"Emma <{own_address}>"
    mail["To"] = message.chat.address
    as_it_is = subject.isascii() and subject.isprintable() and "=?" not in subject
    mail["Subject"] = subject if as_it_is else Header(subject, "utf-8", header_name="Subject").encode()
    mail["Date"] = formatdate(usegmt=True)
    # The same on every attempt, so that a mail which had to be repeated can be told for one.
    mail["Message-ID"] = f"<emma.{message.chat.thread or unique[:16]}.{unique[:16]}@{own_address.partition('@')[2]}>"
    if heading.references:
        mail["In-Reply-To"] = heading.references[-1]
        mail["References"] = "\n ".join(heading.references)
    mail["Auto-Submitted"] = "auto-replied" if heading.references else "auto-generated"
    mail["X-Auto-Response-Suppress"] = "All"
    return mail.as_bytes(policy=POLICY)


def with_attachments(composed: bytes, files: Sequence[OutgoingFile]) -> bytes:
    text = message_from_bytes(composed)
    mail = MIMEMultipart(_subparts=[text, *map(_attachment, files)])
    for name, value in text.items():
        if not name.startswith("Content-"):
            del text[name]
            if name not in mail:
                mail[name] = value
    return mail.as_bytes(policy=POLICY)


def _attachment(file: OutgoingFile) -> MIMEBase:
    """A page or a drawing is sent as bare bytes, or a mail program could show it, and load what it names."""
    kind = mimetypes.guess_type(file.name)[0]
    is_inert = kind in ("text/plain", "text/csv", "text/markdown", "text/calendar")
    part = MIMEBase(*kind.split("/"), charset="utf-8") if kind and is_inert else MIMEBase("application", "octet-stream")
    part.add_header("Content-Disposition", "attachment", filename=file.name)
    part.set_payload(file.content)
    encoders.encode_base64(part)
    return part


async def submit(login: Login, recipient: str, mail: bytes) -> None:
    sender = login.settings.address
    async with open_smtp(login) as smtp:
        try:
            options = [] if (sender + recipient).isascii() else ["SMTPUTF8"]
            await smtp.sendmail(sender, [recipient], mail, mail_options=options)
        except aiosmtplib.SMTPRecipientsRefused as error:
            raise _refusal(error.recipients[0].code) from None
        except (aiosmtplib.SMTPSenderRefused, aiosmtplib.SMTPDataError) as error:
            raise _refusal(error.code) from None
        except aiosmtplib.SMTPNotSupported:
            raise Rejected("The SMTP server takes only ASCII addresses") from None


@asynccontextmanager
async def open_smtp(login: Login) -> AsyncIterator[aiosmtplib.SMTP]:
    settings, secret = login.settings, await login.secret()
    implicit = settings.smtp_port == IMPLICIT_TLS_PORT
    smtp = aiosmtplib.SMTP(
        hostname=settings.servers.smtp,
        port=settings.smtp_port,
        local_hostname=settings.address.partition("@")[2],
        use_tls=implicit,
        start_tls=not implicit,
        tls_context=login.tls,
        timeout=TIMEOUT,
    )
    try:
        await smtp.connect()
        await smtp.ehlo()
        await (smtp.auth_xoauth2 if login.refresh_token else smtp.login)(login.user, secret)
        yield smtp
        with suppress(aiosmtplib.SMTPException, OSError):  # The mail has been accepted by now.
            await smtp.quit(timeout=1)
    except aiosmtplib.SMTPAuthenticationError:
        raise login.refused_by("SMTP") from None
    except (aiosmtplib.SMTPException, OSError) as error:
        raise unreachable("SMTP", error) from None
    finally:
        smtp.close()


def _refusal(code: int) -> Rejected | TryAgain:
    return (Rejected if code >= 500 else TryAgain)(f"The SMTP server refused the mail with code {code}")
