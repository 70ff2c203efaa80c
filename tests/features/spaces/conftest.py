import pytest


@pytest.fixture
def carol(world):
    return world.add_person("Carol")


@pytest.fixture
def family(world, alice, bob):
    """Alice owns it, and Bob is a member. Returns its id."""
    return world.admin("spaces.add", name="family", members=["Alice", "Bob"])
