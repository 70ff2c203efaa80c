"""Emma's own parsers, each made ready for `fuzz.py` and `slow_inputs.py`. One imports Emma only when it is called."""

from parsers import files, replies, services, words

TARGETS = {target.__name__: target for module in (replies, words, services, files) for target in module.TARGETS}
