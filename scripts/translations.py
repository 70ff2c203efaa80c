"""Prints what the catalogues lack, as entries to fill in, and what they hold that the source no longer says.

With paths, such as `emma/features/memory`, it looks only for the sentences that are written there.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from string import Formatter

from babel.messages import Catalog, Message, pofile
from babel.messages.extract import extract_from_file

from emma.text.languages import LANGUAGES
from emma.text.translations import CATALOGUES

PACKAGE = CATALOGUES.parents[1]
KEYWORDS = {"say": (1,), "Phrase": (1,), "counted": (1, 2)}
READERS = {".py": "python", ".html": "jinja2.ext:babel_extract"}
TRANSLATED = [language for language in LANGUAGES if language != "en"]


def sentences(*roots: Path) -> dict[str | tuple[str, str], None]:
    """Returns the sentences that the source says, in order. One that is counted is a pair."""
    files = sorted(path for root in roots for path in (root, *root.rglob("*")) if path.suffix in READERS)
    files = [path for path in files if "selftest" not in path.parts]  # Its people `say` things too.
    found = (each for path in files for each in extract_from_file(READERS[path.suffix], path, KEYWORDS))
    return {each[1] if isinstance(each[1], str) else tuple(each[1][:2]): None for each in found}


def entries(language: str) -> Iterator[Message]:
    for path in sorted((CATALOGUES / language).glob("*.po")):
        with path.open("rb") as file:
            yield from (entry for entry in pofile.read_po(file, locale_of(language), abort_invalid=True) if entry.id)


def locale_of(language: str) -> str:
    return language.replace("-", "_")


def missing(language: str, said: dict) -> list[str | tuple[str, str]]:
    translated = {entry.id for entry in entries(language) if all(forms(entry.string)) and not entry.fuzzy}
    return [sentence for sentence in said if sentence not in translated]


def faults(language: str, said: dict) -> list[str]:
    """Returns the entries that are unused, that stand twice, or whose places differ from the English."""
    all_entries = list(entries(language))
    found = [f"twice: {id!r}" for id, count in Counter(entry.id for entry in all_entries).items() if count > 1]
    for entry in all_entries:
        if entry.id not in said:
            found.append(f"unused: {entry.id!r}")
        elif places(forms(entry.string)[-1]) != places(forms(entry.id)[-1]):
            found.append(f"other places: {entry.id!r}")
    return found


def forms(text: str | tuple[str, ...]) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else tuple(text)


def places(template: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def main() -> None:
    roots = [Path(each) for each in sys.argv[1:]]
    said = sentences(*roots or [PACKAGE])
    for language in TRANSLATED:
        blanks = Catalog(locale_of(language))
        for sentence in missing(language, said):
            blanks.add(sentence)
        print(f"# {language}: {len(blanks)} missing", flush=True)
        pofile.write_po(sys.stdout.buffer, blanks, width=0, omit_header=True)
        for fault in () if roots else faults(language, said):
            print(f"# {fault}")


if __name__ == "__main__":
    main()
