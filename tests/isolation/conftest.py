import pytest

from emma.app.selftest.actions import ASKING, MAKING
from emma.app.selftest.twins import twin_worlds


@pytest.fixture
def twins(tmp_path):
    """Alice has made one of everything in the first world, and nothing in the second."""
    with twin_worlds(tmp_path) as twins:
        for action in (*MAKING, *ASKING):
            assert twins.alice_does(action).is_success
        yield twins
