"""Adding 1 MB and 10 MB of shared knowledge, and what that does to another person's turns meanwhile.

Search is by words alone, since the vectors are made later and in the background.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

import httpx
from harness import scratch_emma, stub_model
from prose import Prose
from turns import WORDS_ONLY

QUIET_TURNS = 200


def turn_ms(http: httpx.Client, prose: Prose) -> float:
    started = time.perf_counter()
    http.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": prose.sentence(12)}]})
    return (time.perf_counter() - started) * 1000


def spread(times: list[float]) -> str:
    return f"median {median(times):.1f} ms, 99th percentile {quantiles(times, n=100, method='inclusive')[98]:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[1, 10])
    options, prose = parser.parse_args(), Prose()
    with scratch_emma() as emma, stub_model() as stub, ThreadPoolExecutor(1) as background:
        emma.settings |= WORDS_ONLY
        key = emma.add_people(["reader"])["reader"]
        with emma.serve(stub) as daemon, daemon.client(key) as http:

            def publish(path: str) -> None:
                # The stub gives no verdict, so the file is held first.
                emma.cli("knowledge", "approve", emma.cli("knowledge", "add", path).strip())

            print("Turns with nothing shared:", spread([turn_ms(http, prose) for _ in range(QUIET_TURNS)]))
            print(f"  {daemon.rss_mb():.0f} MB in use")
            for megabytes in options.megabytes:
                files = [emma.home.with_name(f"{megabytes}{copy}.txt") for copy in "ab"]
                for file in files:
                    file.write_text(prose.document(megabytes * 10**6))
                before = daemon.cpu_seconds()
                publish(str(files[0]))
                print(
                    f"{megabytes} MB: {daemon.cpu_seconds() - before:.1f} CPU s, then {daemon.rss_mb():.0f} MB in use"
                )
                quiet, busy = [turn_ms(http, prose) for _ in range(QUIET_TURNS)], []
                adding = background.submit(publish, str(files[1]))
                while not adding.done():
                    busy.append(turn_ms(http, prose))
                adding.result()
                print(f"  Turns afterwards: {spread(quiet)}")
                print(f"  Turns while as much again is added: {spread(busy)}, {median(busy) / median(quiet):.1f} times")


if __name__ == "__main__":
    main()
