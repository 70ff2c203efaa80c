"""What a service manager relies on, in the real process."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from emma.app.logs import MAX_LOG_BYTES, OLD_LOGS_KEPT
from emma.app.selftest.model import Reply
from tests.helpers import eventually


def test_a_turn_in_flight_outlives_a_second_start_and_is_finished_on_bootout(world, run_emma, mac, monkeypatch):
    monkeypatch.setenv("EMMA_MODEL_URL", world.services.models.default.client.settings.url)
    logs = mac.home / "logs"
    logs.mkdir(parents=True)
    for name in ["emma.log", *(f"emma.log.{number + 1}" for number in range(OLD_LOGS_KEPT))]:
        (logs / name).write_text(name.ljust(MAX_LOG_BYTES))
    mac.service("install")
    assert len(list(logs.iterdir())) == OLD_LOGS_KEPT + 1
    assert "started" in (logs / "emma.log").read_text()[:200]
    assert (logs / "emma.log.1").read_text().strip() == "emma.log"

    run_emma(mac.home, "people", "add", "Alice")
    headers = {"Authorization": f"Bearer {run_emma(mac.home, 'keys', 'add', 'Alice').stdout.strip()}"}
    body = {"model": "emma", "messages": [{"role": "user", "content": "Take your time"}]}
    url, gate, pid = f"http://127.0.0.1:{mac.ports[0]}/v1/chat/completions", threading.Event(), mac.job()["pid"]
    world.model.will(Reply("Finished after all", gate=gate))
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(httpx.post, url, json=body, headers=headers, timeout=60, trust_env=False)
        try:
            eventually(lambda: world.model.requests)
            assert "already running" in run_emma(mac.home, "serve", ok=False).stderr
            assert mac.job()["pid"] == pid
            assert mac.is_healthy()

            subprocess.run(["launchctl", "bootout", f"gui/{os.getuid()}/local.emma"], check=True)
            eventually(lambda: not mac.is_healthy())
            assert not turn.done()
        finally:
            gate.set()
        assert turn.result().json()["choices"][0]["message"]["content"] == "Finished after all"
    eventually(lambda: not mac.job())
    assert b"Finished after all" in next(mac.home.glob("profiles/*/state.db")).read_bytes()
