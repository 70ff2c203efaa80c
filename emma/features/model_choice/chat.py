"""`/model`."""

from functools import partial

from emma.base.errors import NotFound, Refused
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context
from emma.models.registry import OWN_CHOICE, ListedModel, Models
from emma.text.translations import Translator

SHOWN = {
    Level.OPEN: Phrase("is shown only what is open, and what you say to it"),
    Level.PRIVATE: Phrase("is shown nothing sensitive, unless you say it to it"),
    Level.SENSITIVE: Phrase("may be shown what is sensitive"),
}


def model_choice(models: Models) -> Ability:
    return Ability(
        commands=[Command("model", Phrase("[NAME]"), Phrase("Show or choose the model"), partial(_model, models))]
    )


async def _model(models: Models, context: Context, text: str) -> str:
    caller, name = context.caller, text.strip("` ").lower()
    if not caller.is_direct:
        raise Refused(Phrase("Your choice of model holds in your direct chats. Ask me there."), code="shared_audience")
    offered = {model.name: model for model in models.offered_to(caller.role)}
    if not offered:
        return context.say("No model is set up for you. Whoever runs Emma can add one.")
    if name and name not in offered:
        raise NotFound(
            Phrase("You have no model of that name. Send /model with one of: {names}.", names=", ".join(offered))
        )
    if name:
        await models.choose(caller.principal_id, name)
        lines = [
            context.say(
                "I now answer with {model}. That holds in all your direct chats.",
                model=_described(context.say, offered[name]),
            )
        ]
    else:
        current = models.for_chat(caller.role, caller.principal_id)
        lines = [context.say("Your models. Send `/model NAME` to choose one."), ""] if len(offered) > 1 else []
        yours = context.say("(yours)")
        lines += [f"- {_described(context.say, model)}{f' {yours}' * (model is current)}" for model in offered.values()]
    if (asked := context.turn.model) in offered and asked != name:
        lines += [
            "",
            context.say(
                "This app asks for `{asked}` itself. Pick `{own_choice}` there to get your own choice.",
                asked=asked,
                own_choice=OWN_CHOICE,
            ),
        ]
    return "\n".join(lines)


def _described(say: Translator, model: ListedModel) -> str:
    client = model.client
    served = f"{client.settings.name}, " if client.settings.name not in (None, model.name) else ""
    where = say("local") if client.is_local else say("not local")
    return say(
        "`{name}` ({about}), which {is_shown}", name=model.name, about=served + where, is_shown=SHOWN[model.clearance]
    )
