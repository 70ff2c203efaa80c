"""A command on a real pseudo-terminal, in its foreground."""

import os
import pty
import re
import select
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
TAKE_TERMINAL = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, *command, **environment):
        self.screen, self._read_to = "", 0
        self._ours, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-c", TAKE_TERMINAL, *map(str, command)],
            stdin=theirs,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | {name: str(value) for name, value in environment.items()},
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def expect(self, pattern):
        while not (found := re.compile(pattern).search(self.screen, self._read_to)):
            assert select.select([self._ours], [], [], 120)[0], self.screen
            try:
                output = os.read(self._ours, 4096)
            except OSError:
                output = b""
            assert output, f"It ended without {pattern!r}:\n{self.screen}"
            self.screen += output.decode(errors="replace")
        self._read_to = found.end()
        return found[0]

    def answer(self, question, line):
        self.expect(question)
        self.type(f"{line}\n")

    def type(self, keys):
        os.write(self._ours, keys.encode())
