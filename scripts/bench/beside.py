"""CPU per turn on the workload of `turns.py`, in this checkout and in another one. They take turns, round by round."""

import argparse
import json
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from harness import BENCH, CHECKOUT, run, scratch_emma, stub_model
from turns import WORDS_ONLY, seed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--turns", type=int, default=400)
    options = parser.parse_args()
    with ExitStack() as stack:
        stub, drivers = stack.enter_context(stub_model()), []
        for checkout in (CHECKOUT, options.other):
            emma = stack.enter_context(scratch_emma(checkout))
            emma.settings |= WORDS_ONLY
            keys, daemon = seed(emma).keys, stack.enter_context(emma.serve(stub))
            drivers.append([BENCH / "load.py", "--port", daemon.port, "--pid", daemon.pid, "--keys", keys])
        for name, flags in (("whole", []), ("streamed", ["--stream"])):
            ours, theirs = figures = [], []
            for number in range(options.rounds):
                for side in (1, 0) if number % 2 else (0, 1):
                    line = run([sys.executable, *drivers[side], "--turns", options.turns, "--seed", number, *flags])
                    figures[side].append(json.loads(line)["cpu_ms"])
            ratio = median(mine / other for mine, other in zip(ours, theirs, strict=True))
            print(f"{name:9} {median(ours):.2f} ms here, {median(theirs):.2f} ms there: {ratio:.2f} times", flush=True)


if __name__ == "__main__":
    main()
