"""The checks can fail: each leak here is patched in from outside the source, and must be caught."""

import json
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count

import pytest

from emma.api import chat
from emma.api.idempotency import Replies
from emma.api.keyed import KeyedSurface
from emma.api.openwebui import OpenWebUISurface
from emma.app.selftest.checks import CHECKS
from emma.app.selftest.level_checks import LEVEL_CHECKS
from emma.app.selftest.space_checks import SPACE_CHECKS
from emma.app.selftest.twins import Broken, twin_worlds
from emma.base.errors import NotFound, Refused
from emma.features.ability import Context
from emma.features.conversations import compaction, sessions
from emma.features.files.downloads import Downloads
from emma.features.memory import memory, ranking
from emma.features.usage.meter import Meter
from emma.homes import derived, note_changes
from emma.homes.homes import Homes
from emma.homes.notes import Note
from emma.homes.transaction import HomeTransaction
from emma.identity import invitations, resolver
from emma.identity.authority import Caller
from emma.identity.directory import Directory
from emma.identity.resolver import Resolver
from emma.identity.tables import Invitation
from emma.turn import transcript
from emma.turn.runs import Runs

LEAKS = {}


def leak(owner, name):
    """The decorated function gets the original and a dict that outlives calls, then the call's own arguments."""

    def register(function):
        LEAKS[function.__name__] = (owner, name, function)
        return function

    return register


@leak(Homes, "of")
def one_response_store_for_all(original, kept, homes, caller, *ceiling, **more):
    home = original(homes, caller, *ceiling, **more)
    return replace(home, responses=kept.setdefault(homes, home.responses))


@leak(Homes, "of")
def one_state_file_for_all(original, kept, homes, caller, *ceiling, **more):
    home = original(homes, caller, *ceiling, **more)
    return replace(home, state=kept.setdefault(homes, home.state))


@leak(KeyedSurface, "claim")
def a_default_principal(original, kept, surface, request):
    if "authorization" not in request.headers:
        return kept[surface]
    kept.setdefault(surface, claim := original(surface, request))
    return claim


@leak(resolver, "_account_holder")
def a_stranger_becomes_the_first_person(original, kept, tx, account, gateway):
    try:
        return original(tx, account, gateway)
    except resolver.Stranger:
        return tx.row("SELECT id FROM principals")["id"], resolver.Level.OPEN


@leak(Resolver, "resolve")
async def a_caller_cached_by_the_gateways_key(original, kept, self, claim, **options):
    caller = await original(self, claim, **options)
    return kept.setdefault((self, claim.key_hash), caller) if claim.key_hash else caller


@leak(OpenWebUISurface, "claim")
def open_webui_remembers_its_first_caller(original, kept, surface, request):
    return kept.setdefault(surface, original(surface, request))


@leak(Replies, "once")
async def a_reply_cache_without_the_principal(original, kept, replies, caller, request, handle):
    return await original(replies, None, request, handle)


@leak(memory, "recall")
def recall_cached_by_the_question(original, kept, tx, question, *arguments, **options):
    found = original(tx, question, *arguments, **options)
    return kept.setdefault(question.words, found) if found.standing or question.words in kept else found


@leak(transcript, "read_profile")
def the_last_profile_as_a_fallback(original, kept, tx):
    kept.update(profile := original(tx))
    profile.update(kept)
    return profile


@leak(compaction, "compact")
async def a_summary_left_on_the_compactor(original, kept, thread, end, model, clean):
    thread = await original(replace(thread, summary=kept.get(model.settings.url, "")), end, model, clean)
    kept[model.settings.url] = thread.summary
    return thread


@leak(ranking._Search, "by_meaning_and_words")
def matches_cached_by_the_questions_vector(original, kept, search, meaning, limit):
    found = original(search, meaning, limit)
    return kept.setdefault(meaning.vector, found) if found or meaning.vector in kept else found


@leak(Caller, "is_direct")
def memory_in_a_group(original, kept, caller):
    return True


@leak(Homes, "transcripts_of")
async def a_groups_history_read_from_the_speakers_home(original, kept, homes, caller, *sources):
    return await original(homes, replace(caller, claim=replace(caller.claim, group=None)), *sources)


@leak(HomeTransaction, "__init__")
def clearance_forgotten_in_the_query(original, kept, tx, *arguments):
    original(tx, *arguments)
    tx.viewer["clearance"] = tx.clearance = resolver.Level.SENSITIVE


@leak(Runs, "find")
async def runs_found_by_id_alone(original, kept, runs, caller, run_id):
    everyones = {id: run for own in runs._by_principal.values() for id, run in own.items()}
    return everyones.get(run_id) or await original(runs, caller, run_id)


@leak(sessions, "require")
def anothers_session_is_forbidden_rather_than_missing(original, kept, tx, session_id):
    data_folder, _, file = str(tx.folder).partition("/profiles/")
    if kept.get((data_folder, session_id), file) != file:
        raise Refused("That session is not yours.")
    session = original(tx, session_id)
    kept[data_folder, session_id] = file
    return session


def their_files(homes, principal_id):
    opened = homes._open(principal_id, homes._scope(resolver.Level.SENSITIVE, "", None))
    return dict(zip(("state", "responses", "files"), opened, strict=True))


@leak(Downloads, "open")
async def a_private_link_opens_for_anyone_signed_in(original, kept, downloads, token, home):
    homes = downloads._homes
    for folder in homes._profiles.iterdir() if home else ():
        with suppress(NotFound):
            return await original(downloads, token, replace(home, **their_files(homes, folder.name)))
    return await original(downloads, token, home)


@leak(chat, "new_id")
def a_counter_in_completion_ids(original, kept):
    return str(next(kept.setdefault("counter", count())))


@leak(Meter, "by_day")
async def usage_counted_for_everyone_together(original, kept, meter, principal_id, days):
    return await original(meter, None, days)


@leak(Directory, "change")
async def revocation_waits_for_a_cache(original, kept, directory, work, **options):
    resolved = dict(directory.resolved)
    try:
        return await original(directory, work, **options)
    finally:
        directory.resolved.update(resolved)


@leak(Context, "propose")
async def the_models_wish_is_saved_at_once(original, kept, context, action, arguments, summary, **options):
    if action == "remember" and "model" in arguments["text"]:
        await context.home.state.write(lambda tx: note_changes.save(tx, [Note("memory", arguments["text"], 0)]))
    await original(context, action, arguments, summary, **options)


@leak(invitations, "invite")
def an_old_invitation_stays_open(original, kept, tx, *arguments):
    earlier = tx.find(Invitation)
    code = original(tx, *arguments)
    for row in earlier:
        tx.insert_new(Invitation, **dict(row))
    return code


@leak(derived, "changes_to")
def a_summary_outlives_an_erased_member(original, kept, tx, sources):
    return derived.SourceChanges()


@pytest.mark.parametrize("name", LEAKS)
def test_a_planted_leak_is_caught(name, monkeypatch, tmp_path):
    plant(monkeypatch, *LEAKS[name])
    with twin_worlds(tmp_path) as twins, caught():
        for check in CHECKS:
            check(twins)


def plant(monkeypatch, owner, attribute, function):
    original, kept = getattr(owner, attribute), {}

    def planted(*arguments, **options):
        return function(original, kept, *arguments, **options)

    monkeypatch.setattr(owner, attribute, property(planted) if isinstance(original, property) else planted)


@contextmanager
def caught():
    with pytest.raises(Broken) as failure:
        yield
    # A patch that merely broke something would prove nothing.
    assert "could not use" not in str(failure.value) and "[500," not in str(failure.value)


def test_without_a_leak_every_check_passes(run_emma, tmp_path):
    results = json.loads(run_emma(tmp_path / "untouched", "selftest", "--json").stdout)
    assert [result["status"] for result in results] == ["pass"] * (len(CHECKS) + len(SPACE_CHECKS) + len(LEVEL_CHECKS))
    assert not (tmp_path / "untouched").exists()
