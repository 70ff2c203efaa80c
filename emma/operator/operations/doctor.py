"""Checks of a whole install. Each finding says how to mend it."""

import asyncio
import resource
import shutil
import stat
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypedDict

from emma.base.audit import log as audit
from emma.base.db import Database
from emma.base.db.safety_copy import copy_path
from emma.base.errors import EmmaError, StorageError
from emma.base.interruption import stop_if_interrupted, unless_interrupted
from emma.base.levels import Level
from emma.base.settings import Settings
from emma.features.memory.indexer import Indexer
from emma.features.spaces.tables import SPACE, StoredSpace
from emma.homes.homes import Homes
from emma.homes.orphans import is_unused
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.tables import Principal
from emma.models.embedding.embedder import Embedder
from emma.models.registry import DEFAULT, DefaultModelSettings, ListedModel, Models
from emma.operator.archive.backup import Visit, is_intact
from emma.operator.archive.backup_status import BackupStatus, backup_status
from emma.operator.archive.closed_homes import sound_while_closed
from emma.operator.archive.layout import own_names
from emma.operator.archive.schedule import LEAST_FREE_BYTES
from emma.operator.model_trial import context_advice, greet
from emma.operator.operations.channels import ChannelOperations
from emma.operator.operations.models import without_credentials
from emma.operator.operations.people import PeopleOperations

FEWEST_DESCRIPTORS = 256


class Finding(TypedDict):
    check: str
    status: str  # ok, note or fail
    detail: str


@dataclass(frozen=True)
class DoctorOperations:
    """Examines the install."""

    folder: Path
    settings: Settings
    system: Database
    directory: Directory
    homes: Homes
    models: Models
    embedder: Embedder
    indexer: Indexer
    databases: Sequence[Database]
    channels: ChannelOperations
    people: PeopleOperations

    async def examine(self, operator: Operator) -> AsyncIterator[Finding]:
        yield await asyncio.to_thread(_permissions, self.folder)
        yield _disk(self.folder)
        yield _descriptors()
        yield self._settings()
        async for finding in self._databases(operator):
            yield finding
        for finding in await asyncio.to_thread(_unfinished_upgrades, self.folder):
            yield finding
        async for finding in self._ownerless_homes(operator):
            yield finding
        yield await self._audit_chain()
        yield _backups(await backup_status(self.folder, self.system))
        async for finding in self._models():
            yield finding
        yield await self._search()
        for channel in await self.channels.health(operator):
            if channel["status"] != "off":
                yield _channel(**channel)

    def _settings(self) -> Finding:
        if self.settings.public_url is None:
            fix = "For links that open elsewhere, set EMMA_PUBLIC_URL."
            return _finding("settings", "Download and sign-in links work on this machine only.", fix=fix, note=True)
        if not self.settings.public_url.startswith("https:"):
            fix = "Put the public port behind a proxy with TLS."
            return _finding("settings", "EMMA_PUBLIC_URL is not https.", fix=fix, note=True)
        return _finding("settings", "All are valid.")

    async def _search(self) -> Finding:
        if not self.embedder.is_on:
            return _finding("search", "By words alone, since EMMA_EMBEDDING is off.")
        if await self.embedder.meaning_of("Is this working?", "", Level.OPEN):
            behind = f" Still to be indexed: {self.indexer.behind:,} homes." if self.indexer.behind else ""
            return _finding("search", f"By meaning and by words, with {self.embedder.name}.{behind}")
        problem = self.embedder.problem or "The embedding model has not been fetched."
        fix = "Run `emma models fetch`, or check EMMA_EMBEDDING."
        return _finding("search", f"By words alone for now. {problem}", fix=fix, note=True)

    async def _databases(self, operator: Operator) -> AsyncIterator[Finding]:
        restore = "Restore it: `emma restore BACKUP{} --overwrite`."
        files: list[tuple[str, Visit, str]] = [(db.path.name, db.visit, restore.format("")) for db in self.databases]
        everyone = await self.directory.read(lambda tx: tx.find(Principal))
        homes = {person.name: self.homes.whole(operator, person.id) for person in everyone}
        owners = [(name, store) for name, home in homes.items() for store in (home.state, home.responses)]
        passed = await sound_while_closed(self.homes, operator, [store for _, store in owners])
        for name, store in owners:
            if store.path not in passed:
                files.append((f"{name}'s {store.path.name}", store.visit, restore.format(f" --person '{name}'")))
        for group in self.homes.groups(operator):
            files.append((f"Group {group.owner}", group.visit, f"Stop Emma and remove {group.path.parent}."))
        for space in await self.directory.read(lambda tx: tx.find(StoredSpace, is_closed=False)):
            fix = f"{restore.format('')} Or give it up: `emma spaces erase {space.id} --yes`."
            files.append((f"Space {space.name or space.id}", partial(self.homes.spaces.visit, space.id, SPACE), fix))
        sound = len(passed)
        for name, visit, fix in files:
            stop_if_interrupted()
            try:
                if not await visit(is_intact):
                    raise StorageError("It fails SQLite's integrity check.")
                sound += 1
            except StorageError as error:
                yield _finding("databases", f"{name}: {error.message.partition(' The operator')[0]}", fix=fix)
        yield _finding("databases", f"{sound} of {len(passed) + len(files)} pass the integrity check.")

    async def _ownerless_homes(self, operator: Operator) -> AsyncIterator[Finding]:
        unused = 0
        for principal_id in await self.people.ownerless_homes(operator):
            stop_if_interrupted()
            if await is_unused(self.homes.whole(operator, principal_id)):
                unused += 1
            elif self.homes.exists(operator, principal_id):
                home = self.folder / "profiles" / principal_id
                fix = "Restore a backup that has its owner, or move the folder away."
                yield _finding("homes", f"{home} belongs to nobody, and may hold someone's data.", fix=fix)
        if unused:
            fix = "Unless people are being added right now, the next start removes them."
            yield _finding("homes", f"Empty homes that belong to nobody: {unused}.", fix=fix, note=True)

    async def _audit_chain(self) -> Finding:
        try:
            entries, _ = await self.system.read(audit.verify)
        except EmmaError as error:
            return _finding("audit", error.message, fix="Find out who had access, and compare with a backup.")
        return _finding("audit", f"The chain of {entries} entries is intact.")

    async def _models(self) -> AsyncIterator[Finding]:
        """A model that embeds or transcribes cannot be greeted, and has a check of its own."""
        if not self.models.offered:
            fix = "Run `emma connect model`, which sets EMMA_MODEL_URL and EMMA_MODEL_NAME."
            yield _finding("model", "None is set, so Emma only keeps and finds notes.", fix=fix, note=True)
        for model in self.models.all:
            if not self.models.is_reserved(model.name):
                yield await unless_interrupted(_model(model))
        default, chosen = self.models.default, DefaultModelSettings.load(self.folder).model_fields_set
        if default and not default.client.is_local and "clearance" not in chosen:
            fix = "Set EMMA_MODEL_CLEARANCE to private, or to sensitive if the server is your own."
            yield _finding("model", "The default model is not local, and is sent sensitive notes.", fix=fix, note=True)


def _finding(check: str, detail: str, *, fix: str | None = None, note: bool = False) -> Finding:
    return {
        "check": check,
        "status": "note" if note else "fail" if fix else "ok",
        "detail": f"{detail} {fix or ''}".strip(),
    }


async def _model(model: ListedModel) -> Finding:
    client, settings = model.client, model.client.settings
    try:
        await greet(client)
    except EmmaError as error:
        mend = "emma connect model" if model.name == DEFAULT else f"emma models add {model.name} --replace"
        fix = f"Check the server at {without_credentials(str(settings.url))}, or set it anew with `{mend}`."
        return _finding("model", f"{model.name}: {error.message}", fix=fix)
    context = f"a context of {client.limit:,}" if client.limit else f"an assumed context of {client.context:,}"
    place = "local" if client.is_local else "not local"
    detail = (
        f"{model.name}: {settings.name or 'It'} answers. It is {place}, cleared for {model.clearance}, with {context}."
    )
    advice = context_advice(client)
    return _finding("model", detail, fix=advice, note=advice is not None)


def _permissions(folder: Path) -> Finding:
    """Checks the modes of Emma's files, by `stat` alone: opening a live database would drop its locks."""
    exposed, stuck = [], []
    for path in (folder, *(folder / name for name in own_names(folder)), *folder.glob("logs/emma.log*")):
        if not path.exists():
            continue
        mode = stat.S_IMODE(path.stat().st_mode)
        exposed += [path] if mode & 0o077 else []
        stuck += [path] if mode & 0o600 != 0o600 else []
    if stuck:
        return _finding("permissions", f"Emma cannot write to {stuck[0]}.", fix=f"Run: chmod -R u+rwX '{folder}'")
    if exposed:
        return _finding("permissions", f"Others have access to {exposed[0]}.", fix=f"Run: chmod -R go= '{folder}'")
    return _finding("permissions", "Only you can read the data folder.")


def _unfinished_upgrades(folder: Path) -> list[Finding]:
    """Names the copies that are left once every database has been opened."""
    copies = (copy_path(folder / name) for name in own_names(folder) if name.endswith(".db"))
    fix = "Mend the cause and run this again, or go back as docs/running/install.md says."
    return [
        _finding("upgrade", f"One did not finish. The database as it was before is {copy}.", fix=fix)
        for copy in copies
        if copy.exists()
    ]


def _backups(status: BackupStatus) -> Finding:
    state, summary = status["state"], status["summary"]
    if state == "off":
        return _finding("backups", summary, fix="Run `emma backups schedule FOLDER`.", note=True)
    if state == "failing":
        return _finding("backups", summary, fix="Mend that, then run `emma backups now`.")
    if state != "ok":
        fix = "They are made only while Emma runs. Start it, or run `emma backups now`."
        return _finding("backups", summary, fix=fix, note=state == "waiting")
    if earlier := [backup["name"] for backup in status["backups"] if backup["before_erasure"]]:
        fix = f"They go as newer ones come. To have them gone now, delete {earlier[0]} and those before it."
        return _finding("backups", f"{summary} Made before someone was erased: {len(earlier)}.", fix=fix, note=True)
    return _finding("backups", summary)


def _disk(folder: Path) -> Finding:
    free = shutil.disk_usage(folder).free
    return _finding("disk", f"{free / 1e9:.1f} GB free.", fix="Make room." if free < LEAST_FREE_BYTES else None)


def _descriptors() -> Finding:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    fix = f"Raise it to {FEWEST_DESCRIPTORS} or more: `ulimit -n`, or run Emma through `emma service install`."
    return _finding("descriptors", f"The limit is {limit}.", fix=fix if 0 <= limit < FEWEST_DESCRIPTORS else None)


def _channel(channel: str, status: str, problem: str | None, held: int, failed: int, **counts: int) -> Finding:
    if status == "stopped":
        return _finding(channel, "It is set up, but Emma is not running.", fix="Start it: `emma serve`.", note=True)
    if status == "down":
        return _finding(channel, f"{problem}.", fix=f"Check its settings with `emma connect {channel}`.")
    if held or failed:
        return _finding(channel, f"{held + failed} replies were not delivered.", fix="See `emma channels deliveries`.")
    return _finding(channel, "It is up.")
