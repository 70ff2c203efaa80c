"""Any run of actions at all, twice, differing only in what Alice does in private. Bob must not be able to tell."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from emma.app.selftest.actions import EVERYTHING, MAKING
from emma.app.selftest.person import SURFACES
from emma.app.selftest.twins import twin_worlds

surfaces = st.sampled_from(SURFACES)
actions = st.sampled_from(EVERYTHING)
# A share is no private act: it is there to be published.
private_actions = st.sampled_from([action for action in EVERYTHING if "/share" not in str(action.body)])


class TwoWorlds(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        self.twins = self.stack.enter_context(twin_worlds(Path(folder)))

    def teardown(self):
        self.stack.close()

    @rule(made=st.lists(st.sampled_from(MAKING), min_size=1, max_size=6), via=surfaces)
    def alice_makes(self, made, via):
        for action in made:
            self.twins.alice_does(action, via)

    @rule(action=private_actions, via=surfaces)
    def alice_acts(self, action, via):
        self.twins.alice_does(action, via)

    @rule(tried=st.lists(actions, min_size=1, max_size=6), via=surfaces, ids_of=st.sampled_from(["Alice", "Bob"]))
    def bob_acts(self, tried, via, ids_of):
        for action in tried:
            self.twins.bob_does(action, via, ids_of)

    @rule(
        name=st.sampled_from(["Alice", "Bob"]), action=actions, via=st.sampled_from(["telegram", "line", "openwebui"])
    )
    def someone_speaks_in_the_group(self, name, action, via):
        self.twins.in_the_group(name, action, via)


TestTwoWorlds = TwoWorlds.TestCase
TestTwoWorlds.settings = settings(
    max_examples=12, stateful_step_count=40, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
