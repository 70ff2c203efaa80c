"""Prometheus metrics."""

from prometheus_client.parser import text_string_to_metric_families


def test_metrics_count_turns_and_refusals_on_the_consoles_port_alone(world, alice):
    alice.say("a secret plan", via="line")
    world.stranger().complete("hi", via="line")
    text = world.http.get(world.url("console") + "/metrics").text
    samples = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples}
    assert samples["emma_turns_total", "line", "answered"] == samples["emma_turn_seconds_count",] == 1
    assert samples["emma_refusals_total", "line", "unknown_account"] == 1
    assert samples["emma_tokens_total", "prompt"] == 10
    assert "Alice" not in text and alice.id not in text
    assert world.http.get(world.url("console") + "/metrics", headers={"Host": "rebound.example"}).status_code == 421
    assert world.http.get(world.url("public") + "/metrics").status_code == 404
