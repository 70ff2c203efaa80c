"""The tool for "email me this". The model gives the words, and has no say in the recipient."""

from typing import Any

from pydantic import BaseModel

from emma.base.errors import Invalid, Refused
from emma.base.phrases import Phrase
from emma.channels.channel import Enqueue
from emma.channels.email.sending import MAX_SUBJECT, Heading
from emma.channels.email.settings import NAME
from emma.channels.markdown import defanged
from emma.channels.messages import Outgoing
from emma.features.ability import Ability, Context, Tool
from emma.homes.sharing import require_shareable
from emma.identity.accounts import Account
from emma.identity.authority import Caller, Claim
from emma.identity.directory import Directory
from emma.identity.resolver import Resolver
from emma.identity.tables import Binding
from emma.text.scanner import Scanner
from emma.text.sentences import LEVEL_NAMES


class Draft(BaseModel):
    subject: str
    text: str


def email_me_tool(directory: Directory, resolver: Resolver, scanner: Scanner, enqueue: Enqueue) -> Ability:
    """Returns the `email_me` tool, with the action that sends a mail once the person has confirmed it."""

    async def own_address(caller: Caller) -> str:
        if caller.channel == NAME and caller.claim.account:
            return caller.claim.account.subject
        rows = await directory.read(lambda tx: tx.find(Binding, channel=NAME, principal_id=caller.principal_id))
        if not rows:
            raise Invalid(
                Phrase("No email address is linked to you. Send /link, and mail me the code from that address.")
            )
        return str(min(rows, key=lambda row: row.created_at).subject)

    async def cleared_recipient(context: Context, mail: dict[str, Any]) -> Caller:
        """Returns the person as their email sees them, or raises `Invalid` if the text may not go there.

        Most surfaces call everything private, so that label alone yields to the sharing check and their own word.
        """
        try:
            recipient = await resolver.resolve_again(Claim(Account(NAME, mail["to"])), context.caller.principal_id)
        except Refused:
            raise Invalid(Phrase("That address is no longer linked to you, so I have sent nothing.")) from None
        if (label := context.home.label_for(_words(mail))) > recipient.clearance:
            try:
                await require_shareable(context.home, _words(mail))
            except Refused:
                raise Invalid(
                    Phrase(
                        "I have not emailed that: it is {label}, and your email is cleared only for what is "
                        "{clearance}.",
                        label=LEVEL_NAMES[label],
                        clearance=LEVEL_NAMES[recipient.clearance],
                    )
                ) from None
        return recipient

    async def send(context: Context, mail: dict[str, Any]) -> str:
        recipient = await cleared_recipient(context, mail)
        await enqueue(
            Outgoing.to(recipient, mail["key"], mail["text"], context.sources, Heading(mail["subject"]).route)
        )
        return context.say("The email is on its way to `{address}`.", address=mail["to"])

    async def email_me(context: Context, draft: Draft) -> str:
        # A mail is output too, so it loses secrets as a reply does.
        subject, text = (scanner.without_live_secrets(words).strip() for words in (draft.subject, draft.text))
        if not text or not 0 < len(subject) <= MAX_SUBJECT:
            raise Invalid(f"An email needs a text, and a subject of at most {MAX_SUBJECT} characters.")
        mail = {"key": context.new_id("email", 32), "subject": defanged(" ".join(subject.split())), "text": text}
        try:
            mail["to"] = await own_address(context.caller)
            recipient = await cleared_recipient(context, mail)
        except Invalid as refusal:
            context.receipts.append(context.say.text(refusal.phrase))
            raise
        if context.home.label_for(_words(mail)) <= recipient.clearance:
            context.receipts.append(await send(context, mail))
            return "It is on its way. Your reply will say so."
        question = context.say("Email this to `{address}`:", address=mail["to"])
        await context.propose("send_email", mail, f"{question}\n\n{mail['subject']}\n\n{text}\n")
        return "Not sent yet: the user has to confirm it. Your reply will say how."

    tool = Tool("email_me", "Email a text to the user's own address, when they ask.", Draft, email_me, writes=True)
    return Ability(tools=[tool], actions={"send_email": send})


def _words(mail: dict[str, Any]) -> str:
    return f"{mail['subject']}\n{mail['text']}"
