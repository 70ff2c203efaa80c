"""Emma's own parsers, each made ready for `fuzz.py` and `slow_inputs.py`. One imports Emma only when it is called."""

from parsers import clients, files, replies, services, words

MODULES = (replies, words, clients, services, files)
TARGETS = {target.__name__: target for module in MODULES for target in module.TARGETS}
