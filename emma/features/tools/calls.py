"""The two ways that a call leaves Emma: at once, or once the person has seen exactly what it sends."""

import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import msgspec

from emma.base.errors import Refused
from emma.base.phrases import Phrase
from emma.features.ability import PROPOSAL_LIFETIME, Action, Context
from emma.features.proposals import INTERRUPTED
from emma.features.tools.switches import Switches
from emma.features.tools.values import WAITING, ApprovedCall, OutsideAnswer, OutsideCall, ToolFailed
from emma.homes.tables.proposals import Proposal
from emma.homes.transaction import HomeTransaction
from emma.models.messages import Message, ToolUse
from emma.text.scanner import Scanner

Perform = Callable[[Context, OutsideCall], Awaitable[OutsideAnswer]]

APPROVED = "☑️"  # Opens the receipt of an approved call
NOBODY_TO_ASK = "Not run: it needs the user's approval, which cannot be asked for here."
LONGEST_SHOWN_ANSWER = 3000
STEERED = Phrase("I ask because this chat has read text from outside, which could have steered me.")
_PLAIN_ADDRESS = re.compile(r"https?://[\w./:?&=%#+,~@-]+")
_DRAWN_AS_NOTHING = re.compile(
    "[`\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


async def call_now(context: Context, call: OutsideCall, perform: Perform) -> str:
    """Makes a call, and returns what the model is told."""
    answer = await perform(context, call)
    await take_in(context, call, answer)
    if answer.receipt:
        context.receipts.append(answer.receipt)
    if answer.failed:
        raise ToolFailed(answer.text)
    return answer.text


async def call_once(context: Context, call: OutsideCall, perform: Perform) -> str:
    """Makes a call that changes something, unless a turn that a crash cut off may have made it already."""
    if context.turn.key:
        row = {"id": context.new_id("proposal", 8), "action": "", "arguments": "", "summary": "", "taken_by": "allowed"}

        def claim(tx: HomeTransaction) -> bool:
            tx.delete_where(Proposal, "created_at < :oldest", oldest=time.time() - PROPOSAL_LIFETIME)
            return tx.insert_new(Proposal, **row, created_at=time.time())

        if not await context.home.state.write(claim):
            context.receipts.append(context.say(INTERRUPTED))
            raise ToolFailed(INTERRUPTED)
    return await call_now(context, call, perform)


async def ask_first(context: Context, action: str, call: OutsideCall, *summary: str) -> str:
    """Puts a call to the person, and returns what the model is told. The summary has to show all that would be sent."""
    if not context.turn.store:
        raise Refused(NOBODY_TO_ASK)
    await context.propose(action, msgspec.to_builtins(call), "\n".join(filter(None, summary)))
    return WAITING


def once_approved(perform: Perform) -> Action:
    """Returns the action for `ask_first`. It leaves the answer on the turn, for the model to go on from."""

    async def act(context: Context, stored: dict[str, Any]) -> str:
        call = msgspec.convert(stored, OutsideCall)
        answer = await perform(context, call)
        await take_in(context, call, answer)
        receipt = f"{APPROVED} {answer.receipt}"
        use = ToolUse(call.tool, msgspec.json.encode(call.arguments).decode(), answer.text, (receipt,))
        context.turn = replace(context.turn, approved=ApprovedCall(call, answer, use, context.sources))
        if not answer.needs_telling:
            return receipt
        text = answer.text[:LONGEST_SHOWN_ANSWER].replace("```", "'''") + "…" * (
            len(answer.text) > LONGEST_SHOWN_ANSWER
        )
        return f"{receipt}\n```\n{text}\n```"

    return act


async def take_in(context: Context, call: OutsideCall, answer: OutsideAnswer) -> None:
    """Records an answer among what the turn has read."""
    context.provenance.sent.append((call.tool, asked := msgspec.json.encode(call.arguments).decode()))
    if answer.exposes:
        context.sources.add_outside_answer(answer.text, asked)
        context.provenance.answers.append((call.tool, answer.text))
    if answer.label is not None:
        context.sources.raise_to(answer.label)
        await context.home.state.scan_ahead([answer.text])
        context.home.state.scope.take_in(Message("tool", answer.text))


def follows_approval(context: Context) -> bool:
    """Returns whether a call is being made by `/confirm`, which has no model, rather than by the model itself."""
    return context.model is None


def can_give_receipts(context: Context) -> bool:
    """A reply that has to be JSON has no room for one, and nothing leaves without it."""
    return bool(context.turn.options.get("response_format", {}).get("type", "text") == "text")


def may_send(context: Context, tool: str, value: Any, known: str = "") -> bool:
    """Returns whether a value may go to a tool's service without the person seeing it first."""
    return not context.provenance.may_be_steered or context.provenance.vouches_for_words(tool, value, known)


def may_act(context: Context, tool: str, value: Any, known: str = "") -> bool:
    """Returns whether a tool that is allowed for good may change something now. No other source may have a say."""
    is_alone = not context.provenance.may_be_steered or context.provenance.has_read_only(tool)
    return is_alone and may_send(context, tool, value, known)


def why_asking(context: Context, switches: Switches, tool: str, *, would_not_ask: bool) -> str:
    """Returns why a tool asks that seldom does, or else how to stop it from asking."""
    if would_not_ask:
        return context.say(STEERED)
    if not switches.admit(context.caller, "allowing") or not context.provenance.has_read_only(tool):
        return ""
    return context.say("To let this tool run without asking, send `/tools allow {tool}`.", tool=tool)


def within_clearance(context: Context, scanner: Scanner, text: str) -> str | None:
    """Returns a private answer with its personal data masked if this chat needs that, or None if that is not enough."""
    if not context.home.may_show(text):
        text = scanner.redact(text)
    return text if context.home.may_show(text) else None


def visible(text: str) -> str:
    """Escapes whatever could end a piece of code or stay unseen in it, so that the person sees all of a text."""
    printable = "".join(each if each.isprintable() else _escaped(each) for each in text)
    return _DRAWN_AS_NOTHING.sub(lambda found: _escaped(found[0]), printable)


def as_code(text: str) -> str:
    """Shows a text that the model chose, so that it cannot pass for a link or for Emma's own words."""
    return f"`{visible(text)}`"


def as_link(url: str) -> str:
    """Shows an address as a link, unless it could hold markup."""
    return url if _PLAIN_ADDRESS.fullmatch(url) else as_code(url)


def _escaped(character: str) -> str:
    return f"\\u{ord(character):04x}"
