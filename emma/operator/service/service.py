"""Install, reload, inspect and remove the service. A change either ends verified, or is undone."""

import fcntl
import os
import shutil
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from emma.base.errors import SetupError
from emma.base.interruption import signals_deferred
from emma.base.paths import SETTINGS_FILE
from emma.base.settings import load_settings, save_settings
from emma.operator.service.environment import (
    check_definition,
    default_definition,
    home_of,
    settings_of,
    unsaved_settings,
)
from emma.operator.service.health import Listener, job_fault, last_words, listeners, silence_fault
from emma.operator.service.launchd import Launchd
from emma.operator.service.manager import Definition, Job, Manager, polling
from emma.operator.service.systemd import Systemd

HEALTH_WAIT = 45


def find_manager() -> Manager:
    if shutil.which("launchctl"):
        return Launchd()
    if shutil.which("systemctl"):
        return Systemd()
    raise SetupError("This machine has neither launchd nor systemd. Run `emma serve` under its own supervisor.")


@dataclass(frozen=True)
class ServiceStatus:
    home: Path
    job: Job | None
    answers: dict[Listener, bool]
    fault: str | None


class StepFailed(SetupError):
    def __init__(self, step: str, reason: str) -> None:
        super().__init__(f'The step "{step}" failed. {reason}')
        self.step = step


class Service:
    def __init__(self, manager: Manager, say: Callable[[str], None]) -> None:
        self.manager = manager
        self._say = say
        self._path = manager.path
        # Beside the definition, under names that no service manager loads.
        self._working = self._path.with_name(f"{self._path.name}.working")
        self._replaced = self._path.with_name(f"{self._path.name}.replaced")

    def install(self, home: Path) -> None:
        with self._changing():
            content = self.manager.render(default_definition(home))
            load_settings(home)
            settings_file, unsaved = home / SETTINGS_FILE, unsaved_settings(home)
            earlier_settings = settings_file.read_bytes()
            save_settings(home, unsaved)
            try:
                self._roll_out(content)
            except StepFailed as failure:
                _write(settings_file, earlier_settings)
                raise self._roll_back(failure, keep_file=False) from None
        if unsaved:
            self._say(f"Saved in {settings_file}: {', '.join(unsaved)}.")
        if advice := self.manager.outlast_logout():
            self._say(advice)

    def reload(self) -> None:
        content = self._installed()
        with self._changing():
            try:
                self._roll_out(content)
            except StepFailed as failure:
                raise self._roll_back(failure, keep_file=True) from None
        home = home_of(definition := self.manager.parse(content))
        if "PATH" not in definition.environment:
            self._say("The service has no PATH, so it may not find a tool server. `emma service install` gives it one.")
        if unsaved := unsaved_settings(home):
            self._say(
                f"The service reads {home / SETTINGS_FILE}, so it does not see this shell's {', '.join(unsaved)}."
            )

    def status(self) -> ServiceStatus:
        definition, job = self.manager.parse(self._installed()), self.manager.job()
        answers = {listener: listener.answers() for listener in listeners(settings_of(definition))}
        return ServiceStatus(home_of(definition), job, answers, job_fault(job, definition) or silence_fault(answers))

    def uninstall(self) -> bool:
        """Says whether there was anything to remove. The data folder is not touched."""
        if not self._path.exists() and self.manager.job() is None:
            return False
        with self._alone():
            with self._step("stop"):
                self.manager.stop()
            self.manager.remove()
            self._working.unlink(missing_ok=True)
            self._replaced.unlink(missing_ok=True)
        return True

    def _roll_out(self, content: bytes) -> None:
        with self._step("check"):
            definition = self.manager.parse(content)
            check_definition(definition)
            ports = listeners(settings_of(definition))
            old = self.manager.job()
        with self._step("stop"):
            self.manager.stop()
        with self._step("start"):
            # Otherwise whatever holds a port would pass the health check in the service's place.
            if taken := next((listener for listener in ports if listener.is_taken()), None):
                raise SetupError(f"The {taken} is in use. Stop what holds it, such as an `emma serve` started by hand.")
            _write(self._path, content)
            self.manager.start()
        with self._step("verify"):
            pid = self._verify(definition, ports, old.pid if old else None)
            _write(self._working, content)
        self._say(f"Emma is running under {self.manager.name} as pid {pid}: {', '.join(map(str, ports))}.")

    def _verify(self, definition: Definition, ports: list[Listener], old_pid: int | None) -> int:
        for _ in polling(HEALTH_WAIT):
            job = self.manager.job()
            fault = job_fault(job, definition) or silence_fault({listener: listener.answers() for listener in ports})
            if job and job.pid and not fault:
                if job.pid == old_pid:
                    fault = f"The old process, {old_pid}, is still the one running."
                elif self.manager.job() != job:
                    fault = "The process keeps exiting."
                else:
                    return job.pid
        reason = f"Waited {HEALTH_WAIT} s. {fault}"
        if job and job.failed:
            self.manager.stop()
            if words := last_words(definition):
                reason += f" It says:\n{textwrap.indent(words, '    ')}"
        raise SetupError(reason)

    def _roll_back(self, failure: StepFailed, *, keep_file: bool) -> SetupError:
        """Goes back to the last definition that passed, and returns the error that tells the whole story."""
        working = self._working.read_bytes() if self._working.exists() else None
        if working:
            _write(self._path, working)
        if failure.step == "check":
            outcome = "The service was left as it was."
        elif working:
            self._say("Going back to the last working definition.")
            try:
                self._roll_out(working)
                outcome = "The last working definition is running again."
            except StepFailed as again:
                outcome = "The last working definition is back in place, but it is not running either."
                outcome += "" if again.message == failure.message else f" {again.message}"
        else:
            outcome = "There is no earlier definition to go back to, so Emma is not running as a service."
            try:
                self.manager.stop()
                if not keep_file:
                    self.manager.remove()
            except SetupError as error:
                outcome = f"The job could not be removed. {error.message}"
        return SetupError(f"{failure.message}\n{outcome}")

    def _installed(self) -> bytes:
        if not self._path.exists():
            raise SetupError("The service is not installed. Run `emma service install`.")
        return self._path.read_bytes()

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        self._say(f"  {name}")
        try:
            yield
        except (SetupError, OSError) as error:
            raise StepFailed(name, str(error)) from None

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Keeps the operator's edits to the definition, however the change inside it ends."""
        with self._alone():
            before = self._path.read_bytes() if self._path.exists() else None
            try:
                yield
            finally:
                if before and not (self._path.exists() and self._path.read_bytes() == before):
                    _write(self._replaced, before)
                    self._say(f"The definition that was there is kept as {self._replaced}.")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Lets one change run at a time. Two would each stop the process that the other had just started."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SetupError("Another `emma service` command is at work. Wait for it to finish.") from None
            with signals_deferred(lambda: self._say("Finishing first, so that the service is not left half changed.")):
                yield
        finally:
            os.close(folder)


def _write(path: Path, content: bytes) -> None:
    """Writes a file whole or not at all, and private: launchd refuses a plist that others can write."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.new")
    draft.touch(mode=0o600)
    draft.write_bytes(content)
    draft.replace(path)
