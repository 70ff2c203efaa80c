"""The checks on offers can fail."""

from emma.app.selftest.learning_checks import offers_keep_their_label
from emma.app.selftest.levels import HighAndLow
from emma.app.selftest.twins import twin_worlds
from emma.features.memory import offers
from tests.isolation.test_planted_leaks import caught


def test_hidden_offers_that_hold_back_an_open_one_are_caught(monkeypatch, tmp_path):
    monkeypatch.setattr(offers, "_offers", lambda tx: tx.unrestricted.rows(offers.OFFERS, oldest=0))
    with twin_worlds(tmp_path) as twins, caught():
        monkeypatch.setattr("emma.app.selftest.learning_checks.require", lambda *_: None)  # Only the comparison counts.
        offers_keep_their_label(HighAndLow(twins))
