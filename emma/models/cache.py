"""Keeps the models that Emma runs herself in the user's cache folder, each fetched and converted once."""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from emma.base.errors import EmmaError, SetupError
from emma.base.ids import digest
from emma.base.worker import Limits

FETCH_LIMITS = Limits(seconds=6 * 3600, megabytes=2000)


@dataclass(frozen=True)
class EmbeddedModel:
    repository: str  # On the Hugging Face Hub
    revision: str
    files: Sequence[str]
    megabytes: int  # Of the download
    convert: Callable[[Path, Path], None]  # From those files to the ones that Emma runs
    own_copy: Path | None = None  # A folder of the operator's that holds the files, so that nothing is downloaded

    @property
    def name(self) -> str:
        if self.own_copy:
            return f"{self.own_copy.name}-{digest(str(self.own_copy))[:8]}"
        return f"{self.repository.partition('/')[2]}-{self.revision[:8]}"

    @property
    def folder(self) -> Path:
        """Where the converted files are. It appears whole or not at all."""
        return platformdirs.user_cache_path("emma") / "models" / self.name

    def percent_fetched(self) -> int:
        size = 0
        with suppress(FileNotFoundError):  # The download moves and removes its files meanwhile.
            for path in self._beside("download").rglob("*"):
                size += path.stat().st_size if path.is_file() else 0
        return min(99, size // (self.megabytes * 10_000))

    def fetch(self, show_progress: bool = False) -> None:
        """Downloads and converts the model unless that is done. It is slow, so run it in the worker or a command."""
        from filelock import FileLock

        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._beside("lock")):
            if self.folder.exists():
                return
            source = self.own_copy or self._download(show_progress)
            if missing := [name for name in self.files if not (source / name).is_file()]:
                raise SetupError(f"{source} lacks {missing[0]}. It has to hold the files of {self.repository}.")
            self._prepare(source)
            self._discard("download")

    def _prepare(self, source: Path) -> None:
        self._discard("draft")
        (draft := self._beside("draft")).mkdir()
        try:
            self.convert(source, draft)
            for path in filter(Path.is_file, draft.rglob("*")):  # Or a power cut could leave it in place, but empty.
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            draft.rename(self.folder)
        except (EmmaError, MemoryError, ImportError):
            raise
        except OSError as error:
            raise SetupError(
                f"{self.repository} could not be prepared: {error.strerror or 'a write failed'}."
            ) from None
        except Exception as error:  # On damaged files the libraries raise errors of every kind.
            cause = type(error).__name__
            if self.own_copy:
                raise SetupError(f"The files in {source} are damaged, or not {self.repository}'s ({cause}).") from None
            self._discard("download")  # Or every later try would take the same files for fetched.
            raise SetupError(f"{self.repository} arrived damaged ({cause}). The next try downloads it again.") from None
        finally:
            self._discard("draft")

    def _download(self, show_progress: bool) -> Path:
        import huggingface_hub as hub
        from huggingface_hub.utils.tqdm import disable_progress_bars

        if not show_progress:
            disable_progress_bars()
        for part in self._beside("download").rglob("*.incomplete"):  # Of a killed download. None is ever resumed.
            part.unlink()
        try:
            for name in self.files:
                hub.hf_hub_download(self.repository, name, revision=self.revision, local_dir=self._beside("download"))
        except Exception as error:  # The hub's errors share no base with those of the network beneath it.
            raise SetupError(f"{self.repository} could not be downloaded ({type(error).__name__}).") from None
        return self._beside("download")

    def _discard(self, purpose: str) -> None:
        shutil.rmtree(self._beside(purpose), ignore_errors=True)

    def _beside(self, purpose: str) -> Path:
        return self.folder.with_name(f"{self.name}.{purpose}")
