"""Emma: one assistant for many people, with nothing shared by accident."""

import sys

__version__ = "0.1.0"

# httpx loads its own command line, with Rich and Pygments, if it can. It does without when told that it cannot.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
