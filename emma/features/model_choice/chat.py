"""`/model`."""

from functools import partial

from emma.base.errors import NotFound, Refused
from emma.base.levels import Level
from emma.features.ability import Ability, Command, Context
from emma.models.registry import OWN_CHOICE, ListedModel, Models

SHOWN = {
    Level.OPEN: "is shown only what is open, and what you say to it",
    Level.PRIVATE: "is shown nothing sensitive, unless you say it to it",
    Level.SENSITIVE: "may be shown what is sensitive",
}


def model_choice(models: Models) -> Ability:
    return Ability(commands=[Command("model", "[NAME]", "Show or choose the model", partial(_model, models))])


async def _model(models: Models, context: Context, text: str) -> str:
    caller, name = context.caller, text.strip("` ").lower()
    if not caller.is_direct:
        raise Refused("Your choice of model holds in your direct chats. Ask me there.", code="shared_audience")
    offered = {model.name: model for model in models.offered_to(caller.role)}
    if not offered:
        return "No model is set up for you. Whoever runs Emma can add one."
    if name and name not in offered:
        raise NotFound(f"You have no model of that name. Send /model with one of: {', '.join(offered)}.")
    if name:
        await models.choose(caller.principal_id, name)
        lines = [f"I now answer with {_described(offered[name])}. That holds in all your direct chats."]
    else:
        current = models.for_chat(caller.role, caller.principal_id)
        lines = ["Your models. Send `/model NAME` to choose one.", ""] if len(offered) > 1 else []
        lines += [f"- {_described(model)}{' (yours)' * (model is current)}" for model in offered.values()]
    if (asked := context.turn.model) in offered and asked != name:
        lines += ["", f"This app asks for `{asked}` itself. Pick `{OWN_CHOICE}` there to get your own choice."]
    return "\n".join(lines)


def _described(model: ListedModel) -> str:
    client = model.client
    served = f"{client.settings.name}, " if client.settings.name not in (None, model.name) else ""
    return f"`{model.name}` ({served}{'local' if client.is_local else 'not local'}), which {SHOWN[model.clearance]}"
