"""The OpenAPI document is accurate, and no request that it suggests gives a 500."""

import os
import subprocess
import sys
from pathlib import Path

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_a_seeded_schemathesis_run_finds_nothing(world, alice, model, tmp_path):
    model.behave = lambda body: "ok"
    command = [Path(sys.executable).with_name("schemathesis"), "run", world.url() + "/openapi.json"]
    command += ["--header", f"Authorization: Bearer {alice.key}", "--checks", CHECKS, "--phases", "fuzzing"]
    command += ["--seed", "1", "--max-examples", os.environ.get("SCHEMATHESIS_EXAMPLES", "8")]
    command += ["--suppress-health-check", "all", "--no-shrink"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]
    assert model.requests
