"""The models: whether they answer, and adding one."""

import re
from dataclasses import dataclass
from typing import Any

from emma.base.errors import Conflict, EmmaError, NotFound
from emma.identity.authority import Operator
from emma.models.health import ModelFailure, ModelHealth
from emma.models.registry import DEFAULT, OWN_CHOICE, Models
from emma.operator.model_trial import Trial, greet
from emma.operator.operations.models import ModelOperations
from emma.web.site import Feedback, Section, Visit

USUAL_URL = "http://127.0.0.1:11434/v1"
USES = {
    "": "Chat",
    "fallback": "Standing in when another fails",
    "pictures": "Pictures that another cannot see",
    "background": "Summaries and other background work",
}


@dataclass(frozen=True)
class ModelsPage:
    operations: ModelOperations
    models: Models
    health: ModelHealth

    def section(self) -> Section[Operator]:
        return Section("models", "Models", self.page, add=self.add, test=self.test, remove=self.remove)

    def failures(self) -> dict[str, ModelFailure]:
        return {model.name: failure for model in self.models.all if (failure := self.health.failure_of(model.client))}

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        listed = await self.operations.listing(visit.who)
        return {"models": listed, "failures": self.failures(), "usual_url": USUAL_URL, "uses": USES}

    async def add(self, visit: Visit[Operator]) -> Feedback:
        """Saves nothing until the model has answered. A server that has several is asked about again."""
        operator, model = visit.who, visit["model"].strip()
        url, key = visit["url"].strip(), visit["key"].strip() or None
        if not model:
            match await self.operations.on_server(operator, url, key):
                case []:
                    raise NotFound("The server lists no model. Pull or load one, or type its name.")
                case [model]:
                    pass
                case names:
                    return Feedback(f"The server has {len(names)} models. Choose one.", values={"choices": names})
        if self.models.named(name := _name_for(model)):
            raise Conflict(f"There is a model called {name} already. Remove it first.")
        trial = await self.operations.try_out(operator, {"url": url, "name": model, "key": key})
        added = await self.operations.add(
            operator, name, url, model, key, purposes=visit["use"].split(), tools=trial["tools"] in ("used", "unused")
        )
        return Feedback(f"`{name}` answered, and is added. {_findings(trial, added['clearance'])}")

    async def test(self, visit: Visit[Operator]) -> str:
        if (model := self.models.named(visit["name"])) is None:
            raise NotFound("That model is not here any more.")
        try:
            await greet(model.client)
        except EmmaError as error:
            self.health.failed(model.client, error)
            raise
        self.health.answered(model.client)
        return f"`{model.name}` answers."

    async def remove(self, visit: Visit[Operator]) -> str:
        await self.operations.remove(visit.who, visit["name"])
        return "The model is removed, with its key."


def _name_for(model: str) -> str:
    """Returns what people will call a model, given its server's name for it."""
    name = re.sub(r"[^a-z0-9._:-]+", "-", model.rpartition("/")[2].lower()).strip("._:-")[:56]
    return f"{name}-model".lstrip("-") if name in ("", DEFAULT, OWN_CHOICE) else name


def _findings(trial: Trial, clearance: str) -> str:
    found = [
        f"Its context is {trial['context']:,} tokens." if trial["context"] else "",
        trial["advice"],
        "Tools are on." if trial["tools"] in ("used", "unused") else "Tools are off, and commands work all the same.",
        "It sees pictures." if trial["vision"] else "It sees no pictures.",
        f"It is {'' if trial['local'] else 'not '}local, and is sent nothing above {clearance}.",
    ]
    return " ".join(filter(None, found))
