"""Many people, and many streams.

python scripts/bench/crowd.py [--people 10000] [--streams 1000]
"""

import argparse
import json
import shutil
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from itertools import cycle
from pathlib import Path
from statistics import median

from harness import BENCH, Emma, Server, run, scratch_emma, serving, stub_model
from turns import WORDS_ONLY, seed

DESCRIPTORS = 256


def drive(daemon: Server, keys: Path, *options: str | int) -> dict:
    """Runs `load.py`, which fails the run if any turn does."""
    return json.loads(
        run([sys.executable, BENCH / "load.py", "--port", daemon.port, "--pid", daemon.pid, "--keys", keys, *options])
    )


def add_people(emma: Emma, count: int) -> Path:
    keys = emma.home.with_name("keys.txt")
    keys.write_text("\n".join(emma.add_people(f"person{number}" for number in range(count)).values()))
    return keys


def furnished(emma: Emma, count: int) -> Path:
    """The turn benchmark's 16 people and shared passages, and then more people with copies of their memories."""
    keys, profiles = seed(emma).keys, emma.home / "profiles"
    originals = sorted(profiles.iterdir())
    if names := [f"copy{number}" for number in range(count - len(originals))]:
        keys.write_text("\n".join([keys.read_text(), *emma.add_people(names).values()]))
    for home, original in zip(set(profiles.iterdir()) - set(originals), cycle(originals), strict=False):
        shutil.copyfile(original / "state.db", home / "state.db")
        with closing(sqlite3.connect(home / "state.db")) as state, state:
            state.execute("PRAGMA synchronous = OFF")
            state.execute("UPDATE stamp SET owner = ?", [home.name])
    return keys


def serve_with_few_descriptors(emma: Emma, stub: Server) -> AbstractContextManager[Server]:
    """The hard limit is lowered too, or the daemon would raise its own."""
    command = ["sh", "-c", f'ulimit -n {DESCRIPTORS}; exec "$0" -m emma serve', sys.executable]
    return serving(command, emma.ports["EMMA_API_PORT"], **emma.settings, EMMA_MODEL_URL=f"{stub.url}/v1")


def many_people(count: int, turns: int, populate: Callable[[Emma, int], Path], settings: dict[str, str]) -> None:
    with scratch_emma() as few, scratch_emma() as many, stub_model() as stub:
        few.settings |= settings
        many.settings |= settings
        keys = {few: populate(few, 16), many: populate(many, count)}
        rounds: dict[Emma, list[dict]] = {few: [], many: []}
        for emma in (few, many) * 3:
            start = time.perf_counter()
            with serve_with_few_descriptors(emma, stub) as daemon:
                started = {"start_s": time.perf_counter() - start}
                rounds[emma].append(started | drive(daemon, keys[emma], "--turns", turns))
        print(f"Under a limit of {DESCRIPTORS} descriptors, with no failed turn:")
        print(f"{'People':>8}{'CPU ms a turn':>15}{'Memory, MB':>12}{'Start-up, s':>13}")
        for emma, people in ((few, 16), (many, count)):
            cpu, rss, start = (median(one[name] for one in rounds[emma]) for name in ("cpu_ms", "rss_mb", "start_s"))
            print(f"{people:8}{cpu:15.2f}{rss:12}{start:13.2f}")
        ratio = median(large["cpu_ms"] / small["cpu_ms"] for small, large in zip(*rounds.values(), strict=True))
        print(f"A turn among {count:,} people costs {ratio:.2f} times one among 16 (goal 1.5).", flush=True)


def many_streams(count: int) -> None:
    """64 pieces, a quarter of a second apart, so that all of the streams are open together."""
    with scratch_emma() as emma, stub_model("--gap-ms", 250) as stub:
        keys = add_people(emma, 200)
        with emma.serve(stub, **WORDS_ONLY) as daemon:
            result = drive(daemon, keys, "--stream", "--turns", count, "--concurrency", count)
    print(f"{count} streams of 16 s at once all completed: p99 {result['p99_ms'] / 1000:.1f} s, {result['rss_mb']} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--people", type=int, default=10_000, help="0 skips this part")
    parser.add_argument("--turns", type=int, default=3000)
    parser.add_argument("--streams", type=int, default=1000, help="0 skips this part")
    parser.add_argument("--empty", action="store_true", help="no memories and no shared knowledge")
    parser.add_argument("--meaning", action="store_true", help="search by meaning too, as by default")
    options = parser.parse_args()
    if options.people:
        populate = add_people if options.empty else furnished
        many_people(options.people, options.turns, populate, {} if options.meaning else WORDS_ONLY)
    if options.streams:
        many_streams(options.streams)
