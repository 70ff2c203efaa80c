"""Whether the job that is running is the one that was asked for, and whether it answers."""

import socket
import subprocess
from dataclasses import dataclass
from os import environ

import httpx

from emma.base.settings import Settings
from emma.operator.service.environment import service_environment
from emma.operator.service.manager import Definition, Job

PROBE_TIMEOUT = 2
TRIAL_TIMEOUT = 15
WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Listener:
    name: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.name} port {self.port}"

    def is_taken(self) -> bool:
        try:
            with socket.create_connection((self.host, self.port), PROBE_TIMEOUT):
                return True
        except OSError:
            return False

    def answers(self) -> bool:
        url = httpx.URL(scheme="http", host=self.host, port=self.port, path="/health")
        try:
            # Plain HTTP, so loading the certificate store for each probe would be wasted.
            return httpx.get(url, timeout=PROBE_TIMEOUT, trust_env=False, verify=False).is_success
        except httpx.TransportError:
            return False


def listeners(settings: Settings) -> list[Listener]:
    host, public_host = (WILDCARDS.get(host, host) for host in (settings.host, settings.public_host))
    return [
        Listener("API", host, settings.api_port),
        Listener("Open WebUI", host, settings.openwebui_port),
        Listener("public", public_host, settings.public_port),
    ]


def job_fault(job: Job | None, definition: Definition) -> str | None:
    if job is None:
        return "The job is not loaded."
    if not job.arguments:
        return "The service manager's report on the job could not be read, so nothing is verified."
    if not job.follows(definition):
        return f"The loaded arguments are `{' '.join(job.arguments)}`, not `{' '.join(definition.arguments)}`."
    if job.pid is None:
        return "The process keeps exiting." if job.failed else "The job has no process."
    return None


def silence_fault(answers: dict[Listener, bool]) -> str | None:
    silent = [str(listener) for listener, answered in answers.items() if not answered]
    return f"No answer on the {', the '.join(silent)}." if silent else None


def last_words(definition: Definition) -> str:
    """Returns why a job keeps exiting. Its output is not kept, so it is run once more, here."""
    try:
        trial = subprocess.run(
            definition.arguments,
            env=service_environment(definition.environment, environ),
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TRIAL_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return ""
    except OSError as error:
        return str(error)
    return "\n".join(trial.stderr.strip().splitlines()[-8:])
