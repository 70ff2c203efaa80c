"""The high-against-low checks can fail: each leak here is patched in from outside the source, and must be caught."""

import pytest

from emma.app.selftest import level_checks as checks
from emma.app.selftest.levels import HighAndLow
from emma.app.selftest.twins import twin_worlds
from emma.base.levels import Level
from emma.features.conversations import sessions
from emma.homes import derived, following, message_vectors, notes, vectors
from emma.homes.dependencies import Dependencies
from emma.homes.redaction import NameRedactor
from emma.homes.sources import Sources
from emma.homes.tables.memory import WORDS
from emma.homes.transaction import HomeTransaction
from emma.turn import runs
from emma.turn.transcript import Transcript
from tests.isolation.test_planted_leaks import caught, plant

LEAKS = {}


def leak(check, owner, name):
    def register(function):
        LEAKS[function.__name__] = (check, owner, name, function)
        return function

    return register


@leak(checks.low_cannot_tell, notes, "scores")
def hidden_notes_take_up_places_in_a_search(original, kept, tx, query):
    everything = WORDS.scores(tx.unrestricted, query, Level.FORBIDDEN)
    return {key: everything[key] for key in sorted(everything)[:3]}


@leak(checks.hidden_vectors_change_nothing, vectors, "nearest_notes")
def hidden_vectors_take_part_in_the_ranking(original, kept, tx, meaning, *arguments, **options):
    clearance, tx.clearance = tx.clearance, Level.SENSITIVE
    try:
        return original(tx, meaning, *arguments, **options)
    finally:
        tx.clearance = clearance


@leak(checks.low_cannot_tell, notes, "changeable")
def a_hidden_note_can_be_changed_by_its_id(original, kept, tx, where, **values):
    return notes.at_any_level(tx, where, **values)


@leak(checks.low_deletes_only_its_own, sessions, "remove_sessions")
def deleting_a_session_takes_its_private_messages(original, kept, tx, session_ids):
    tx.viewer["clearance"] = Level.SENSITIVE
    original(tx, session_ids)


@leak(checks.low_deletes_only_its_own, sessions, "rename")
def a_title_overwrites_a_private_one(original, kept, tx, session_id, title):
    tx.unrestricted.execute("DELETE FROM titles WHERE session_id = :id", id=session_id)
    original(tx, session_id, title)


@leak(checks.raising_takes_the_quotes, following, "raise_derived")
def quotes_keep_their_old_label(original, kept, *arguments):
    pass


@leak(checks.forgetting_takes_the_quotes, Dependencies, "hold")
def a_run_in_memory_is_not_checked_again(original, kept, dependencies, tx):
    return True


@leak(checks.forgetting_takes_the_quotes, following, "remove_restatements")
def replies_keep_a_forgotten_note(original, kept, *arguments):
    pass


@leak(checks.forgetting_takes_the_quotes, Sources, "add_proposed_note")
def the_line_that_proposed_a_note_stays(original, kept, *arguments):
    pass


@leak(checks.a_waiting_answer_is_withdrawn, derived, "recorded")
def a_waiting_answer_records_no_sources(original, kept, table, values, *arguments):
    return values if table.__tablename__ == "notices" else original(table, values, *arguments)


@leak(checks.hidden_names_stay_hidden, HomeTransaction, "is_own_words")
def other_surfaces_words_pass_for_ones_own(original, kept, *arguments):
    return True


@leak(checks.hidden_names_stay_hidden, NameRedactor, "hides")
def names_are_not_redacted(original, kept, *arguments):
    return False


@leak(checks.hidden_names_have_no_meaning, message_vectors, "_is_redacted")
def a_vector_gives_its_hidden_name_away(original, kept, *arguments):
    return False


@leak(checks.hidden_messages_change_no_search, message_vectors, "similar_questions")
def hidden_messages_take_up_places_in_a_search(original, kept, tx, *arguments):
    tx.viewer["clearance"], clearance = Level.SENSITIVE, tx.viewer["clearance"]
    found = list(original(tx, *arguments))
    tx.viewer["clearance"] = clearance
    return iter(found)


@leak(checks.a_resent_history_keeps_its_label, Transcript, "_read_client_history")
def a_clients_history_has_no_label(original, kept, *arguments):
    pass


@leak(checks.deleting_holds_during_a_turn, derived, "changes_to")
def a_write_trusts_what_it_read(original, kept, tx, sources):
    return derived.SourceChanges()


@leak(checks.a_deleted_conversation_takes_its_run, runs, "_stands")
def a_run_outlives_its_conversation(original, kept, run, tx):
    return True


@pytest.mark.parametrize("name", LEAKS)
def test_a_planted_leak_is_caught(name, monkeypatch, tmp_path):
    check, *patch = LEAKS[name]
    plant(monkeypatch, *patch)
    with twin_worlds(tmp_path) as twins, caught():
        check(HighAndLow(twins))
