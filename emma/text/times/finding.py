"""Tells the time of a reminder from its subject, which may mention times of its own."""

import re
from dataclasses import dataclass, replace

from emma.text.languages import languages_of, plain
from emma.text.times.grammar import Grammar, TimePhrase, grammar_of
from emma.text.times.when import When

GAP = "\x00"  # Stands in a text where the words of the request itself were
REACH = 24  # How far to look for the word that leads into a time
QUOTED = re.compile(r'"[^"]{1,200}"|“[^”]{1,200}”|「[^」]{1,200}」|『[^』]{1,200}』|«[^»]{1,200}»|`[^`]{1,200}`')


@dataclass(frozen=True)
class FoundTime:
    when: When | None
    words: str  # Those that said it
    rest: list[str]  # The pieces of text around them


def outside_quotes(text: str) -> str:
    """Returns a text as `plain` does, with whatever it quotes blotted out."""
    return QUOTED.sub(lambda quoted: "□" * len(quoted[0]), plain(text))


def find_time(text: str, language: str) -> FoundTime:
    """Finds the time that is nearest to `GAP`, with whatever else completes it."""
    grammar, seen = grammar_of(language), outside_quotes(text)
    every_run, gap = _runs(grammar, seen), max(seen.find(GAP), 0)
    # A bare "10 minutes" is the time only beside the asking, and if nothing else is: "set a timer for 10 minutes".
    runs = [run for run in every_run if not run.is_weak] or [
        run for run in every_run if run.when.wait and not _between(seen, run, gap).strip(f" ,、:の的{GAP}")
    ]
    free = [run for run in runs if not _belongs_to_subject(grammar, seen, run)]
    ranked = sorted(free, key=lambda run: (bool(run.when.vague), _distance(_between(seen, run, gap))))
    if not ranked or all(run.when.early for run in ranked):
        # "Ten minutes before the meeting at 3" and "the party is on Friday" have only the subject's time.
        borrowed = next((run.when for run in runs if run not in free), None)
        when = ranked[0].when.joined(borrowed) if ranked and borrowed else ranked[0].when if ranked else borrowed
        return _cut(grammar, text, seen, when, ranked[:1])
    when, used = ranked[0].when, ranked[:1]
    for run in ranked[1:]:
        both = when.joined(run.when)
        if run.when.vague and not when.every:
            continue
        if both and both.clocks() and not (when.names_day and run.when.names_day):
            when, used = both, [*used, run]
    for run in runs:
        if run not in used and run.end < ranked[0].start and run.when.names_day and run.when.names_clock:
            when = when.on_day_of(run.when)  # "The dentist is tomorrow at 3, remind me at 2"
    return _cut(grammar, text, seen, when, sorted(used, key=lambda run: run.start))


def read_time(text: str, language: str | None = None) -> When | None:
    """Returns the time that a text names, if it says nothing else."""
    seen = plain(text).strip(" \n,.!?、。")
    for each in [language] if language else languages_of(seen):
        grammar = grammar_of(each)
        match _runs(grammar, seen):
            case [run] if not _cut(grammar, seen, seen, run.when, [run]).rest:
                return run.when
    return None


def minding_waking(when: When, text: str) -> When:
    """Puts a bare early hour on a later day in the morning, if the text is about waking. Today's may end a nap."""
    if not (when.has_bare_early_hour and (when.names_day or when.wait or when.every)) or when.days == 0:
        return when
    seen = plain(text)
    return (
        replace(when, part="am") if any(grammar_of(each).waking.search(seen) for each in languages_of(seen)) else when
    )


def _runs(grammar: Grammar, text: str) -> list[TimePhrase]:
    """Joins the phrases that stand together and agree."""
    runs: list[TimePhrase] = []
    for phrase in grammar.phrases(text):
        if runs:
            last = runs[-1]
            both, between = last.when.joined(phrase.when), text[last.end : phrase.start]
            if grammar.conjunction.fullmatch(between) and last.when.names_clock and phrase.when.names_clock:
                both = replace(last.when, vague=1)  # Two times would be two reminders.
            elif not grammar.glue.fullmatch(between) or (phrase.is_weak and both and not both.clocks()):
                both = None
            elif last.when.weekdays and phrase.when.days is not None:
                both = None  # "A gift for Saturday tomorrow", unlike "tomorrow, Saturday"
            if both:
                runs[-1] = TimePhrase(last.start, phrase.end, both, last.is_weak and phrase.is_weak)
                continue
        runs.append(phrase)
    return runs


def _between(text: str, run: TimePhrase, gap: int) -> str:
    return text[run.end : gap] if run.end <= gap else text[gap : run.start]


def _distance(between: str) -> tuple[bool, int]:
    """Ranks a time in the asking's own clause first: "I leave at 4. Remind me at 3:30"."""
    return any(sign in between for sign in ",.;!?。"), len(between)


def _belongs_to_subject(grammar: Grammar, text: str, run: TimePhrase) -> bool:
    before = grammar.belongs_before.search(text, max(run.start - REACH, 0), run.start)
    return bool(before or grammar.belongs_after.match(text, run.end)) and not run.when.early


def _cut(grammar: Grammar, text: str, seen: str, when: When | None, used: list[TimePhrase]) -> FoundTime:
    pieces, at = [], 0
    for run in used:
        lead_in = grammar.leads_in.search(seen, max(run.start - REACH, at), run.start)
        lead_out = grammar.leads_out.match(seen, run.end)
        pieces.append(text[at : lead_in.start() if lead_in else run.start])
        at = lead_out.end() if lead_out else run.end
    rest = [piece.strip() for piece in GAP.join([*pieces, text[at:]]).split(GAP)]
    return FoundTime(when, " ".join(text[run.start : run.end] for run in used), [piece for piece in rest if piece])
