def test_open_webui_shows_a_refusal_before_a_turn_in_the_installs_language(start_world):
    world = start_world(EMMA_LANGUAGE="nb")
    alice = world.add_person("Alice")
    assert alice.complete("hi", via="openwebui").is_success
    world.admin("people.suspend", name="Alice")
    shown, read = (alice.complete("hi", via=via).json()["error"] for via in ("openwebui", "api"))
    assert shown["code"] == read["code"] == "suspended"
    assert "Your access is suspended" in read["message"] and "Tilgangen din" in shown["message"]
