"""One person's latency while another floods Emma, as a ratio of what it is when all is quiet."""

import argparse
import asyncio
import multiprocessing
import statistics
import time
from collections import Counter
from concurrent.futures import Future, ProcessPoolExecutor

import aiohttp
from harness import Server, scratch_emma, stub_model
from prose import Prose
from turns import WORDS_ONLY

CHAT = "/v1/chat/completions"
PROSE = Prose()
TEN_MEGABYTES = [{"id": str(number), "text": PROSE.sentence(35)} for number in range(40_000)]
FLOODS = {
    "turns": ("POST", CHAT, {"messages": [{"role": "user", "content": "When is the next train?"}]}),
    "streams": ("POST", CHAT, {"messages": [{"role": "user", "content": "And the bus?"}], "stream": True}),
    "commands": ("POST", CHAT, {"messages": [{"role": "user", "content": "/profile"}]}),
    "reads": ("GET", "/v1/profile", None),
    "ingest": ("POST", "/v1/segments", {"session_id": "talk", "segments": TEN_MEGABYTES}),
}
RAMP = 1  # Seconds for the flood's connections to open


def flood(url: str, key: str, kind: str, connections: int, seconds: float) -> Counter[int]:
    method, path, body = FLOODS[kind]
    statuses: Counter[int] = Counter()

    async def run() -> None:
        async def keep_asking() -> None:
            while time.monotonic() < end:
                async with http.request(method, url + path, json=body) as response:
                    await response.read()
                    statuses[response.status] += 1

        end, headers = time.monotonic() + seconds, {"Authorization": f"Bearer {key}"}
        async with aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0)) as http:
            await asyncio.gather(*(keep_asking() for _ in range(connections)))

    asyncio.run(run())
    return statuses


def latencies(daemon: Server, key: str, seconds: float, ingest: Future | None = None) -> tuple[float, float]:
    """The median and the 99th percentile, in milliseconds."""
    taken, end = [], time.monotonic() + seconds
    with daemon.client(key) as http:
        while (start := time.monotonic()) < end or len(taken) < 2 or (ingest and not ingest.done()):
            http.post(CHAT, json={"messages": [{"role": "user", "content": "Is it going to rain?"}]})
            taken.append((time.monotonic() - start) * 1000)
            time.sleep(0.005)
    return statistics.median(taken), statistics.quantiles(taken, n=100)[98]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--connections", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--only", nargs="+", choices=FLOODS, default=FLOODS)
    parser.add_argument("--meaning", action="store_true", help="search by meaning too, as by default")
    options = parser.parse_args()
    forking = multiprocessing.get_context("fork")
    with stub_model() as model, scratch_emma() as emma, ProcessPoolExecutor(1, forking) as other:
        keys = emma.add_people(["Quiet", "Loud"])
        with emma.serve(model, **{} if options.meaning else WORDS_ONLY) as daemon:
            latencies(daemon, keys["Quiet"], 5 if options.meaning else 1)  # The embedding model has to load.
            for kind in options.only:
                quiet = latencies(daemon, keys["Quiet"], options.seconds)
                # The ingest is watched from its first byte to its answer.
                connections, ramp = (1, 0) if kind == "ingest" else (options.connections, RAMP)
                load = other.submit(flood, daemon.url, keys["Loud"], kind, connections, options.seconds + ramp)
                time.sleep(ramp)
                loud = latencies(daemon, keys["Quiet"], options.seconds, load if kind == "ingest" else None)
                print(
                    f"{kind:9} p50 {quiet[0]:.1f} -> {loud[0]:.1f} ms, p99 {quiet[1]:.1f} -> {loud[1]:.1f} ms "
                    f"({loud[1] / quiet[1]:.2f}x); the flood's statuses: {dict(load.result())}"
                )


if __name__ == "__main__":
    main()
