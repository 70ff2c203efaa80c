"""Fuzzes Emma's own parsers for time: when a part of an input is repeated, the cost may grow only in proportion.

A deadline alone misses a quadratic path, which is quick at the lengths that a fuzzer tries. So each input is timed at
two lengths, and one whose CPU time outgrows its length is timed again at a third. An exception is a fault too.
"""

import argparse
import gc
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from parsers import TARGETS
from parsers.target import COUNTER, Target

STEP = 4  # From one length to the next
MOST_GROWTH = 8  # For that step. Linear is 4, and quadratic is 16.
LEAST_SECONDS = 0.05  # At the full length. Below this, growth is noise or does no harm.
DEADLINE = 5
MOST_FAULTS = 6


class Overdue(BaseException):
    """No parser catches it."""


class Shape(NamedTuple):
    """An input of any length. With two units, the second follows all the repeats of the first, as in nesting."""

    before: str
    units: tuple[str, ...]
    after: str

    @classmethod
    def at_random(cls, target: Target, rng: random.Random) -> "Shape":
        def some(*counts: int) -> str:
            return "".join(rng.choices(target.parts, k=rng.choice(counts)))

        before, after = rng.choice(target.frames)
        units = tuple(some(1, 1, 2, 3) for _ in range(rng.choice((1, 1, 2))))
        return cls(before + some(0, 0, 1, 2), units, some(0, 0, 1) + after)

    def text(self, length: int) -> str:
        count = max(1, length // len("".join(self.units)))
        repeats = (
            "".join(unit.replace(COUNTER, str(number + 1)) for number in range(count))
            if COUNTER in unit
            else unit * count
            for unit in self.units
        )
        return self.before.replace(COUNTER, "1") + "".join(repeats) + self.after.replace(COUNTER, "1")


def seconds_for(target: Target, text: str) -> float:
    signal.setitimer(signal.ITIMER_PROF, DEADLINE)
    gc.disable()  # Its full collections come in leaps, which would pass for growth.
    began = time.process_time()
    try:
        target.parse(text)
        return time.process_time() - began
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        gc.enable()


def fault_in(target: Target, shape: Shape) -> str | None:
    short, middle, full = (target.length // STEP**power for power in (2, 1, 0))
    try:
        seconds_for(target, shape.text(1))  # Also loads whatever this input needs
        first, second = (seconds_for(target, shape.text(length)) for length in (short, middle))
        # A quadratic cost may still be the smaller part here, so less growth is enough for a closer look.
        if second < LEAST_SECONDS / STEP**2 or second < 1.25 * STEP * first:
            return None
        for _ in range(2):  # A busy machine can slow one run.
            before, last = (seconds_for(target, shape.text(length)) for length in (middle, full))
            if last < LEAST_SECONDS or last < MOST_GROWTH * min(second, before):
                return None
    except Overdue:
        return f"over {DEADLINE} s, in {_place()}"
    except Exception as error:
        return f"{type(error).__name__}, in {_place()}"
    return f"{second:.3f} s at {middle:,} characters, {last:.2f} s at {full:,}"


def _place() -> str:
    frames = traceback.extract_tb(sys.exception().__traceback__)
    frame = next((frame for frame in reversed(frames) if "/emma/" in frame.filename), frames[-1])
    return f"{Path(frame.filename).name}:{frame.lineno}"


def _overdue(*arguments: object) -> None:
    raise Overdue


def search(name: str, seconds: float, seed: int) -> None:
    """Ends its process, with 1 if it found a fault."""
    signal.signal(signal.SIGPROF, _overdue)
    target, rng, tried, faults = TARGETS[name](), random.Random(seed), 0, 0
    gc.freeze()
    end = time.process_time() + seconds
    while time.process_time() < end and faults < MOST_FAULTS:
        tried += 1
        if fault := fault_in(target, shape := Shape.at_random(target, rng)):
            faults += 1
            print(f"  {fault}: {tuple(shape)!r:.400}", flush=True)
    print(f"{name}: {tried:,} shapes, {faults} faults", flush=True)
    os._exit(bool(faults))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of CPU for each parser")
    parser.add_argument("--only", choices=TARGETS, action="append")
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    options, failed = parser.parse_args(), False
    print(f"Seed {options.seed}", flush=True)
    for name in options.only or TARGETS:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            process = multiprocessing.get_context("fork").Process(
                target=search, args=(name, options.seconds, options.seed)
            )
            process.start()
            process.join()
        failed |= bool(process.exitcode)
    sys.exit(failed)


if __name__ == "__main__":
    main()
