"""Email as the intake and the outbox see it."""

import asyncio
import base64
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from emma.base.background import log_fault
from emma.base.durations import HOUR
from emma.base.errors import Refused, TooLarge
from emma.base.ids import digest
from emma.base.phrases import Phrase
from emma.base.worker import JobFailed, Limits
from emma.channels.channel import Attempt, Channel, ChannelContext, Enqueue, Inbox, TryAgain
from emma.channels.email.email_me import email_me_tool
from emma.channels.email.login import Login
from emma.channels.email.mailbox import Mail, Mailbox, open_mailbox
from emma.channels.email.reading import header_text, read_mail, unreadable
from emma.channels.email.sender import MAX_AGE, Head, Sender, authenticate
from emma.channels.email.sending import render, submit, with_attachments
from emma.channels.email.settings import NAME, EmailSettings
from emma.channels.email.signatures import NoAnswer
from emma.channels.email.subject_codes import SubjectCodes
from emma.channels.markdown import defanged
from emma.channels.messages import Incoming, Outgoing, OutgoingFile, RemoteFile, StoredPhrase
from emma.features.ability import Ability

SMTP_CONNECTIONS = 3  # Microsoft allows a mailbox no more.
RECHECKS_A_ROUND = 3
MOST_FAILURES = 3  # Of those that the mail itself may be the cause of
MAIL_LIMITS = Limits(seconds=45)  # Each of ten signatures may wait three seconds for its key.
TOO_MANY = Phrase(
    "I have had more mail from you this hour than I answer, so I have not read this one. Try again in an hour."
)


class Position(msgspec.Struct):
    """How far the mailbox has been read."""

    since: float  # Where to start when the server has numbered its mail anew
    validity: int = 0
    uid: int = 0
    unchecked: list[int] = []  # Passed over for now, because DNS did not answer or a worker failed


class Email(Channel[bytes]):
    name = NAME
    answers_strangers = False

    def __init__(self, settings: EmailSettings, context: ChannelContext) -> None:
        self._settings = settings
        self.render = partial(render, own_address=settings.address, link_base=context.settings.link_base)
        self._context = context
        self._login = Login(settings, context.folder)
        self._cursor = f"email {digest(settings.servers.imap, self._login.user, settings.mailbox)[:16]}"
        self._connections = asyncio.Semaphore(SMTP_CONNECTIONS)
        self._failures: Counter[int] = Counter()  # Of the mail that waits to be read again
        self._hour = 0
        self._this_hour: dict[str, set[str]] = {}  # The keys of each sender's mail

    async def listen(self, inbox: Inbox) -> None:
        saved = await inbox.cursor(self._cursor)
        position = msgspec.json.decode(saved, type=Position) if saved else Position(time.time() - MAX_AGE)
        async with open_mailbox(self._login) as mailbox:
            if position.validity != mailbox.validity:
                # What was answered before is read again, and the intake knows it by its id.
                position = Position(position.since, mailbox.validity)
                await inbox.accept([], (self._cursor, msgspec.json.encode(position).decode()))
            while True:
                for uid in position.unchecked[:RECHECKS_A_ROUND]:
                    await self._take(inbox, mailbox, position, uid)
                while uids := await mailbox.uids_after(position.uid, position.since):
                    for uid in uids:
                        await self._take(inbox, mailbox, position, uid)
                cause = "A worker failed" if self._failures else "DNS does not answer"
                self.report(f"{cause} for some senders, so their mail waits" if position.unchecked else None)
                await mailbox.wait(self._settings.poll_seconds)

    async def send(self, attempt: Attempt[bytes]) -> None:
        async with self._connections:
            await submit(self._login, attempt.message.chat.address, attempt.part)

    def with_files(self, message: Outgoing, parts: Sequence[bytes], files: Sequence[OutgoingFile]) -> Sequence[bytes]:
        if message.intact_links is not None:
            # Others' text may have steered the model, and a mail scanner would fetch an address in an attachment too.
            files = [file for file in files if not _holds_address(file)]
        return [with_attachments(parts[0], files)] if files else parts

    async def fetch(self, file: RemoteFile, limit: int) -> bytes:
        if len(file.id.rstrip("=")) * 3 // 4 > limit:
            raise TooLarge("The file is too large.")
        return base64.b64decode(file.id)

    def abilities(self, enqueue: Enqueue) -> list[Ability]:
        return [email_me_tool(self._context.directory, self._context.resolver, self._context.scanner, enqueue)]

    async def _take(self, inbox: Inbox, mailbox: Mailbox, position: Position, uid: int) -> None:
        """Reads one mail and hands it to the intake, with the mailbox's new position."""
        messages: list[Incoming] = []
        position.uid = max(position.uid, uid)
        position.unchecked = [other for other in position.unchecked if other != uid]
        if mail := await mailbox.fetch(uid):
            try:
                messages.append(self._within_cap(await self._message_in(mail, uid, mailbox), mail.arrived_at))
            except Refused as refusal:
                await inbox.turn_away(NAME, refusal)
            except NoAnswer:
                if time.time() - mail.arrived_at < MAX_AGE:
                    position.unchecked.append(uid)
                else:
                    await inbox.turn_away(NAME, Refused("The sender's key could not be had.", code="no_dns_answer"))
            except TryAgain:  # The mailbox failed, and the mail is read again from the stored position.
                raise
            except Exception as error:  # One mail must not stop all that comes after it.
                if not isinstance(error, JobFailed):  # The worker has logged those.
                    log_fault("A mail could not be read", error)
                if self._is_worth_another_try(uid, mail, error):
                    position.unchecked.append(uid)
                else:  # Its sender is not known, so nobody can be told.
                    await inbox.turn_away(NAME, Refused("This mail could not be read.", code="malformed_mail"))
            if not position.unchecked:
                position.since = max(position.since, min(mail.arrived_at, time.time()))
        if uid not in position.unchecked:
            del self._failures[uid]
        await inbox.accept(messages, (self._cursor, msgspec.json.encode(position).decode()))

    def _is_worth_another_try(self, uid: int, mail: Mail, error: Exception) -> bool:
        """A worker that died, hung or could not start says nothing of the mail. A slow one may have been unlucky."""
        self._failures[uid] += 1
        is_workers_fault = isinstance(error, JobFailed) and error.is_workers_fault
        return time.time() - mail.arrived_at < MAX_AGE and (is_workers_fault or self._failures[uid] < MOST_FAILURES)

    async def _message_in(self, mail: Mail, uid: int, mailbox: Mailbox) -> Incoming:
        head, sender, message = await self._read(mail)
        if sender.is_addressed:
            return message
        codes = SubjectCodes(self._context.settings.signing_secret.get_secret_value(), mailbox.validity)
        waiting = codes.waiting_in(header_text(head["subject"]), sender.account.subject)
        if waiting is None:
            return codes.unproven(message, uid)
        if waiting and (earlier_mail := await mailbox.fetch(waiting)):
            with suppress(Refused):  # Its domain's key may have been withdrawn since.
                _, earlier_sender, earlier = await self._read(earlier_mail)
                return codes.proven(message, earlier if earlier_sender.account == sender.account else None)
        return codes.proven(message)

    async def _read(self, mail: Mail) -> tuple[Head, Sender, Incoming]:
        if mail.raw is None:
            raise Refused("This mail is too large to verify.", code="mail_too_large")
        head, sender = await self._context.worker.run(
            authenticate, mail.raw, mail.arrived_at, self._settings, owner=NAME, limits=MAIL_LIMITS
        )
        try:
            message = await self._context.worker.run(read_mail, mail.raw, head, sender, owner=NAME, limits=MAIL_LIMITS)
        except JobFailed as failure:
            message = unreadable(head, sender, failure.phrase)
        return head, sender, message

    def _within_cap(self, message: Incoming, arrived_at: float) -> Incoming:
        """Holds a sender to the hourly cap, which ends a loop with a responder that does not say that it is one."""
        if (hour := int(arrived_at // HOUR)) > self._hour:
            self._hour, self._this_hour = hour, {}
        keys = self._this_hour.setdefault(message.chat.address, set())
        if len(keys) > self._settings.max_per_hour:
            raise Refused("This sender has written too often.", code="too_much_mail")
        keys.add(message.key)
        return (
            replace(message, answer=StoredPhrase.of(TOO_MANY), files=())
            if len(keys) > self._settings.max_per_hour
            else message
        )


def _holds_address(file: OutgoingFile) -> bool:
    text = file.content.decode(errors="replace")
    return defanged(text) != text
