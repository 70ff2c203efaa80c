"""Checks anything that leaves a person's own surfaces: a public link, or shared knowledge."""

import asyncio
import logging
from functools import cache

from emma.base.errors import Refused
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.homes.derived import as_json
from emma.homes.home import Home
from emma.homes.names import GuardedNames, spelled
from emma.homes.notes import BY_KEYS, at_any_level
from emma.homes.redaction import guarded_names
from emma.homes.tables.memory import WORDS
from emma.homes.transaction import HomeTransaction
from emma.text.scanner.jobs import LIGHT

log = logging.getLogger(__name__)

# Phrases that mark a text as not for others. Single everyday words would stop too much.
KEYWORDS = """
    confidential, do not share, do not distribute, not for distribution, internal use only, top secret, keep this secret
    diagnosed with, my diagnosis, medical record, my therapist, my psychiatrist, my prescription, my medication
    my salary, my password, password is, pin code, social security number, my divorce, criminal record
    konfidensiel, fortrolig, taushetsbelagt, ikke del dette, diagnosen min, lønnen min, passordet, fødselsnummer
    社外秘, 部外秘, 極秘, 機密, 他言無用, 診断書, 暗証番号, 給与明細, マイナンバー
    請勿外傳, 病歷, 診斷書, 我的密碼, 我的薪水, 身分證字號
    ความลับ, ห้ามเผยแพร่, เวชระเบียน, รหัสผ่านของฉัน, เงินเดือนของฉัน, เลขบัตรประชาชน
"""
SHORTEST_QUOTE = 12
LIKELIEST_SOURCES = 50


async def require_shareable(home: Home, text: str) -> None:
    """Raises `Refused` unless the person may show the text to others.

    The text counts as made from all that the request has read. `private` is only what most surfaces call everything,
    so it passes on the person's own word, which the caller must have. A private name or note in the text does not.
    """
    await home.state.scan_ahead([text])
    spelling = await home.state.jobs.run(spelled, text, heavy=len(text) > LIGHT)
    if max(home.sources.label, home.state.scope.label_of(text)) >= Level.SENSITIVE:
        rule, reason = "label", Phrase("it is sensitive, or came of a conversation in which something was")
    elif await asyncio.to_thread(_keywords().level_in, spelling):
        rule, reason = "keyword", Phrase("its wording marks it as confidential or personal")
    elif await home.state.read(lambda tx: _gives_away(tx, text, spelling)):
        rule, reason = "name", Phrase("it mentions something that you keep private")
    else:
        return
    log.info("[SENSITIVITY] gate: refused by %s", rule)
    raise Refused(Phrase("That cannot be shown to other people: {reason}.", reason=reason), code="too_sensitive")


def _gives_away(tx: HomeTransaction, text: str, spelling: str) -> bool:
    if guarded_names(tx.unrestricted).level_in(spelling):
        return True
    keys = as_json(hit.id for hit in WORDS.search(tx.unrestricted, text, Level.FORBIDDEN, LIKELIEST_SOURCES))
    notes = at_any_level(tx, f"{BY_KEYS} AND label > 0 AND origin IS NULL", keys=keys)
    quotes = (spelled(note.text).strip() for note in notes)
    return any(len(quote.encode()) >= SHORTEST_QUOTE and quote in spelling for quote in quotes)


@cache
def _keywords() -> GuardedNames:
    return GuardedNames([(phrase, Level.SENSITIVE) for line in KEYWORDS.splitlines() for phrase in line.split(",")])
