"""Coverage-guided fuzzing of Emma's own parsers, each against a rule that must hold for any input.

atheris is installed in the benchmarks' cache. An input that breaks a rule or takes 10 seconds is saved there too.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))

from harness import CACHE, environment, peer_venv
from parsers import TARGETS
from parsers.target import COUNTER


def fuzz(name: str, seconds: int, atheris_folder: str) -> None:
    sys.path.append(atheris_folder)
    import atheris

    def check(data: bytes) -> None:
        before, after = target.frames[sum(data[:1]) % len(target.frames)]
        (target.check or target.parse)(before + data[1:].decode(errors="ignore") + after)

    rng, corpus = random.Random(0), Path("corpus")
    corpus.mkdir()
    with atheris.instrument_imports(include=["emma"]):
        target = TARGETS[name]()
        parts = [part.replace(COUNTER, "1") for part in target.parts]
        for number in range(300):
            seed = rng.randbytes(1) + "".join(rng.choices(parts, k=rng.randint(1, 8))).encode()
            (corpus / str(number)).write_bytes(seed)
            if number < 30:  # So that what a parser imports on first use is instrumented too
                check(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in part.encode()[:60]) for part in set(parts) if part)
    Path("words").write_text("".join(f'"{word}"\n' for word in words))
    options = f"-max_total_time={seconds} -timeout=10 -max_len=2000 -dict=words -artifact_prefix={CACHE}/{name}-"
    atheris.Setup([name, *options.split(), str(corpus)], check)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="for each parser")
    parser.add_argument("--only", choices=TARGETS, action="append")
    parser.add_argument("--with-atheris", help=argparse.SUPPRESS)
    options, failed = parser.parse_args(), False
    if options.with_atheris:
        fuzz(options.only[0], options.seconds, options.with_atheris)
    (folder,) = peer_venv("atheris", "atheris").parent.glob("lib/*/site-packages")
    for name in options.only or TARGETS:
        # libFuzzer ends its process, so each target has one of its own.
        command = [sys.executable, Path(__file__).resolve(), f"--only={name}", f"--seconds={options.seconds}"]
        with tempfile.TemporaryDirectory() as scratch:
            where = {
                "cwd": scratch,
                "env": environment({"EMMA_BENCH_CACHE": str(CACHE)}),
                "stdout": subprocess.PIPE,
                "stderr": subprocess.STDOUT,
            }
            done = subprocess.run([*command, f"--with-atheris={folder}"], errors="replace", **where)
        if ending := re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", done.stdout):
            print(f"{name}: {int(ending[1]):,} inputs, {ending[2]} edges, no fault", flush=True)
        else:
            failed = True
            print(f"{name} FAILED:", done.stdout[-4000:].rpartition("\n#")[2], flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
