"""Decides whether a message is for Emma's own code: the answer to her last question, or a clear request."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from emma.base.errors import NotFound
from emma.base.phrases import Phrase
from emma.features.ability import Command, Context
from emma.features.account.profile import read_profile
from emma.features.reminders import changes
from emma.features.reminders.chat import ReminderChat
from emma.features.requests import recognising
from emma.features.requests.acts import QUOTES, Act, AskedIfOwn, AskedProfile, AskedWhat, AskedWhen, AskedWhich, saying
from emma.features.requests.notes import NoteRequests
from emma.features.requests.profile import MOST_ASKINGS, UNKNOWN_PLACE, ProfileRequests
from emma.features.requests.recognising import LONGEST_ANSWER, PlainRequest
from emma.features.requests.reminders import ReminderRequests
from emma.features.requests.whereabouts import corrections
from emma.features.spaces.forgetting import SpaceForgetting
from emma.features.spaces.plain_words import SpaceRequests
from emma.features.topics import short_number
from emma.features.turns import Turn
from emma.features.undo import last_act
from emma.text.languages import language_named, likely_language
from emma.text.times.when import When

ABOUT_NOTES = ("remember", "forget", "forget_all", "list")
SEVERAL = Phrase("I asked about more than one thing. Please use the buttons or the commands above, one for each.")


class PlainRequests:
    def __init__(
        self,
        commands: Iterable[Command],
        reminders: ReminderChat,
        profile: ProfileRequests,
        spaces: SpaceRequests,
        names: Sequence[str],
    ) -> None:
        self._commands = {command.name: command for command in commands}
        self._notes = NoteRequests(self._commands, SpaceForgetting(spaces.deeds.spaces))
        self._reminders = ReminderRequests(reminders)
        self._profile = profile
        self._spaces = spaces
        self._names = names

    async def act_for(self, context: Context) -> Act | None:
        """Returns what to do, or None for conversation. Nothing has been changed yet."""
        if not _is_a_persons_own(context.turn):
            return None
        text, is_direct = context.turn.said[0].text, context.caller.is_direct
        request = recognising.recognise(text, self._names)
        act = await self._spaces.act_for(context, request)
        if is_direct and not act:
            act = await self._chosen(context, request)
        if act and not language_named(context.turn.language_hint):
            usual = (await context.home.state.read(read_profile)).language() if is_direct else ""
            written_in = act.language or (request.language if request else likely_language("", text, usual))
            context.turn = replace(context.turn, language_hint=written_in)
        return act

    async def _chosen(self, context: Context, request: PlainRequest | None) -> Act | None:
        message, before = context.turn.said[0], context.topic.before
        try:
            if message.attachments:
                return await self._with_a_quote(context, request)
            if (before.proposals or before.question) and (act := await self._answer(context, message.text, request)):
                return act
            return await self._act(context, request) if request else None
        except NotFound as error:
            return saying(context, error.phrase)

    async def _with_a_quote(self, context: Context, request: PlainRequest | None) -> Act | None:
        """With a quote or a file, "this" and "yes" are about that, so only a reply to Emma's own words counts."""
        message, proposals = context.turn.said[0], context.topic.before.proposals
        if any(each.name not in QUOTES for each in message.attachments):
            return None
        quoted = "\n".join(each.text for each in message.attachments)
        if proposals and all(f"/confirm {short_number(each)}" in quoted for each in proposals):
            said_yes = recognising.yes_or_no(message.text, self._names)
            if said_yes is not None:
                return self._deciding(context, said_yes)
        if not (request and request.intent in ("remind", "snooze", "done")):
            return None
        rung = None if request.what else await context.home.state.read(changes.last_rung)
        is_clear = request.what or (rung and rung.name.rstrip("…") in quoted)
        return await self._act(context, request) if is_clear else None

    async def _act(self, context: Context, request: PlainRequest) -> Act | None:
        if request.intent == "undo":
            # After a reply of the model's, it is that reply which the person wants taken back.
            act, before = await last_act(context), context.topic.before
            is_latest = act is not None and act.created_at >= before.began_at
            return Act(partial(self._commands["undo"].run, context, "")) if is_latest else None
        if request.intent == "profile":
            fields = recognising.profile_in_answer(request.what)
            return Act(partial(self._profile.save, context, fields)) if fields else None
        is_listed_note = request.intent == "cancel" and request.number and context.topic.last_listed == "note"
        if is_listed_note and not request.is_sure:
            request = replace(request, intent="forget")
        return await (self._notes if request.intent in ABOUT_NOTES else self._reminders).act_for(context, request)

    async def _answer(self, context: Context, text: str, request: PlainRequest | None) -> Act | None:
        before = context.topic.before
        said_yes = recognising.yes_or_no(text, self._names)
        if before.proposals and said_yes is not None and not await _has_rung_since(context):
            return self._deciding(context, said_yes)
        if said_yes is False and isinstance(before.question, AskedWhen | AskedWhat | AskedWhich | AskedIfOwn):
            return saying(context, Phrase("All right. I have changed nothing."))
        match before.question:
            case AskedProfile(fields) as asked if said_yes is not None:
                save, ask = (
                    partial(self._profile.save, context, fields),
                    partial(self._profile.ask_again, context, asked),
                )
                return Act(save if said_yes else ask)
            case AskedProfile(fields, times) as asked if not request or request.intent == "profile":
                if named := corrections(request.what if request else text, is_asked_for=times > 0):
                    return Act(partial(self._profile.save, context, fields | named))
                if (named is not None or request) and times < MOST_ASKINGS:
                    return Act(partial(self._profile.ask_again, context, asked, UNKNOWN_PLACE))
            case AskedIfOwn(asked) if said_yes:
                return await self._act(context, asked)
            case AskedWhen(asked, reminder_id) if timed := recognising.time_in_answer(text):
                asked = replace(asked, when=_completed(asked, timed), time_words=timed.time_words, is_delay=False)
                if reminder_id:
                    return self._reminders.changing(context, asked, reminder_id)
                return await self._act(context, asked)
            case AskedWhat(asked) if not request and len(text) <= LONGEST_ANSWER and not {"?", "？"} & set(text):
                return await self._act(context, replace(asked, what=text.strip()))
            case AskedWhich(asked) if number := recognising.number_in_answer(text):
                return await self._act(context, replace(asked, number=number))
        return None

    def _deciding(self, context: Context, said_yes: bool) -> Act:
        proposals = context.topic.before.proposals
        if said_yes and len(proposals) > 1:
            return saying(context, SEVERAL)

        async def decide() -> str:
            command = self._commands["confirm" if said_yes else "reject"]
            return "\n".join(dict.fromkeys([await command.run(context, each) for each in proposals]))

        return Act(decide)


def _is_a_persons_own(turn: Turn) -> bool:
    """A program's request always goes to the model, and so does a message with a picture."""
    is_a_programs = turn.client_tools or "response_format" in turn.options or turn.is_automatic
    if is_a_programs or not turn.is_read_by_a_person or len(turn.said) != 1:
        return False
    return turn.said[0].role == "user" and not turn.said[0].images


def _completed(asked: PlainRequest, answer: PlainRequest) -> When | None:
    """Adds what was clear the first time: "next week", and then "Tuesday"."""
    if not (asked.when and answer.when) or asked.when.vague:
        return answer.when
    return asked.when.joined(answer.when) or answer.when


async def _has_rung_since(context: Context) -> bool:
    since = context.topic.before.at
    return await context.home.state.read(lambda tx: changes.last_rung(tx, since)) is not None
