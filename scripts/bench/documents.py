"""Reading Word, PDF and spreadsheet files beside MarkItDown, and at ten times their size. Needs LibreOffice.

    python scripts/bench/documents.py [FILE...]

Each reader runs in a process of its own, and reads the file once unmeasured, so that imports are not counted.
The figure is the least CPU time of three readings; MarkItDown reads the large files once. Named files are added.
"""

import json
import sys
import tempfile
from pathlib import Path

from harness import CHECKOUT, peer_venv, run

sys.path.insert(0, str(CHECKOUT / "scripts" / "documents"))

from samples import convert, document, paragraph, table, typed

READERS = {
    "emma": "from emma.text.documents import read_document\nread = lambda f: read_document(f.name, f.read_bytes())",
    "markitdown": "from markitdown import MarkItDown\nm = MarkItDown()\nread = lambda f: m.convert(f).text_content",
}
TIMING = """
import json, pathlib, sys, time
warm, file, times = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), []
read(warm)
for _ in range(int(sys.argv[3])):
    start = time.process_time()
    text = read(file)
    times.append(time.process_time() - start)
print(json.dumps([min(times), "LASTWORD" in text]))
"""
SECTIONS, ROWS = 30, 2000


def report(size: int) -> str:
    def section(number: int) -> str:
        prose = " ".join(
            f"Rule {number}.{rule} says that the quay office opens at nine on weekdays." for rule in range(6)
        )
        rows = [["Item", "Shelf", "Price"], *([f"Part {number}-{row}", "Back", str(row * 7)] for row in range(8))]
        heading = f'<text:h text:outline-level="1">Section {number}</text:h>'
        return heading + paragraph(prose) * 3 + table(f"t{number}", rows, "ruled")

    return document("text", "".join(map(section, range(SECTIONS * size))) + paragraph("LASTWORD"))


def ledger(size: int) -> str:
    def row(number: int) -> list[str]:
        day = typed("day", f"2027-{number % 12 + 1:02}-{number % 28 + 1:02}")
        return [f"Order {number}", "Oslo", day, typed("money", number * 1.25), typed("share", number % 97 / 100)]

    rows = [["Item", "City", "Day", "Price", "Tax"], *map(row, range(ROWS * size)), ["LASTWORD", "", "", "", ""]]
    return document("spreadsheet", table("Orders", rows))


def seconds(python: Path | str, reader: str, warm: Path, file: Path, times: int) -> float:
    taken, is_whole = json.loads(run([python, "-c", READERS[reader] + TIMING, warm, file, times]))
    if file.stem.startswith("sample") and not is_whole:
        sys.exit(f"{reader} did not read {file.name} to its end.")
    return taken


def main() -> None:
    peer = peer_venv("markitdown", "markitdown[docx,pdf,xlsx,xls,pptx]") / "python"
    print("| File | Size | Emma | MarkItDown | Times as fast | Emma, against a tenth |\n|---|---|---|---|---|---|")

    def compare(file: Path, small: Path, tenth: float | None = None) -> float:
        ours = seconds(sys.executable, "emma", small, file, 3)
        theirs = seconds(peer, "markitdown", small, file, 1 if tenth else 3)
        figures = f"{ours * 1000:,.0f} ms | {theirs * 1000:,.0f} ms | {theirs / ours:.1f}"
        growth = f"{ours / tenth:.1f}" if tenth else ""
        print(f"| {file.name} | {file.stat().st_size / 1000:,.0f} kB | {figures} | {growth} |", flush=True)
        return ours

    with tempfile.TemporaryDirectory() as folder:
        for write, flat, suffixes in ((report, "fodt", ("docx", "pdf")), (ledger, "fods", ("xlsx", "xls"))):
            sources = {size: Path(folder, f"sample-{size}x.{flat}") for size in (1, 10)}
            for size, source in sources.items():
                source.write_text(write(size))
            for suffix in suffixes:
                small, large = (convert(source, suffix) for source in sources.values())
                compare(large, small, compare(small, small))
    for file in map(Path, sys.argv[1:]):
        compare(file.resolve(), file.resolve())


if __name__ == "__main__":
    main()
