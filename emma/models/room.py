"""How much of a model's context a prompt may take."""

from emma.models.model import Model

LONGEST_ANSWER = 8192
BESIDE_HISTORY = 2000  # Tokens: the rules, the tools, what is recalled and a new message
UNBOUNDED = 10**9


def planned_room(model: Model, answer: int = 0) -> int:
    """Returns the tokens that an ordinary prompt stays within. `answer` is a client's limit for the reply."""
    return _less_the_answer(model, model.context, answer)


def most_room(model: Model, answer: int = 0) -> int:
    """Returns the tokens that no prompt may pass. Where nobody has said, it is left to the server to refuse."""
    return _less_the_answer(model, model.limit or UNBOUNDED, answer)


def history_budget(model: Model) -> int:
    """Returns the size at which a history is summarised, which is before any of it has to be left out."""
    room = planned_room(model)
    return max(min(model.context // 2, room - BESIDE_HISTORY), room // 3)


def _less_the_answer(model: Model, context: int, answer: int) -> int:
    usual = min(context // (3 if model.traits.thinking else 5), LONGEST_ANSWER)
    return min(context - max(usual, min(answer, context // 2)), model.counter.most or UNBOUNDED)
