import re

import pytest

from emma.app.browser_apps import own_site
from tests.web.visitors import Visitor, login_link


def language_of(page):
    return re.search(r'<html lang="([\w-]+)"', page.text)[1]


def test_a_page_follows_the_profile_then_the_browser_then_the_install(start_world):
    world = start_world(EMMA_LANGUAGE="nb")
    owner = Visitor.by_chat(world.add_person("Alice"))
    assert language_of(owner.get()) == "nb"

    owner.http.headers["Accept-Language"] = "de, zh-TW;q=0.8, en;q=0.5"
    assert language_of(owner.get()) == "zh-Hant"

    assert owner.do("profile/save", language="Japanese") == "保存しました。"
    assert language_of(owner.get()) == "ja"
    assert "その種類の記憶はありません" in owner.get("memories", kind="none").text


def test_pages_before_a_sign_in_follow_the_browser_and_the_console_stays_english(world, alice):
    thai, public = {"Accept-Language": "th"}, world.url("public")
    for url in (public, login_link(alice), f"{public}/login/spent", f"{public}/files/none"):
        page = world.http.get(url, headers=thai)
        assert (language_of(page), bool(re.search("<h1>[^<]*[ก-ฮ]", page.text))) == ("th", True)

    operator = Visitor.operator(world)
    operator.http.headers.update(thai)
    assert (language_of(operator.get()), "Sign out" in operator.read()) == ("en", True)


@pytest.mark.parametrize("language", ["ja", "th"])
def test_no_english_sentence_is_left_on_the_own_pages(world, alice, language):
    owner = Visitor.by_chat(alice)
    owner.http.headers["Accept-Language"] = language
    for section in own_site(world.services, None).sections:
        if not isinstance(section.title, str):
            text = re.sub(r"<[^>]*>", "\n", owner.read(section.name))
            assert re.findall(r"[A-Za-z]+ [a-z]+ [a-z]+", text) == [], section.name


def test_a_time_is_in_the_profiles_zone_and_names_it(alice):
    alice.request("PATCH", "/v1/profile", {"timezone": "Asia/Taipei"})
    alice.say("/reminders add 2040-03-05 09:00 Dentist")
    owner = Visitor.by_chat(alice)
    assert all(shown in owner.read("reminders") for shown in ("Mon 2040-03-05 09:00 CST", "Asia/Taipei"))

    owner.http.headers["Accept-Language"] = "ja"
    assert "2040年3月5日(月) 09:00 CST" in owner.read("reminders")
