"""Keeps the models that Emma runs herself in the user's cache folder, each fetched and converted once."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from emma.base.errors import SetupError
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
        size = sum(path.stat().st_size for path in self._beside("download").rglob("*") if path.is_file())
        return min(99, size // (self.megabytes * 10_000))

    def fetch(self, show_progress: bool = False) -> None:
        """Downloads and converts the model unless that is done. It is slow, so run it in the worker or a command."""
        from filelock import FileLock

        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._beside("lock")):
            if self.folder.exists():
                return
            source, draft = self.own_copy or self._download(show_progress), self._beside("draft")
            if missing := [name for name in self.files if not (source / name).is_file()]:
                raise SetupError(f"{source} lacks {missing[0]}. It has to hold the files of {self.repository}.")
            draft.mkdir(exist_ok=True)
            self.convert(source, draft)
            draft.rename(self.folder)
            shutil.rmtree(self._beside("download"), ignore_errors=True)

    def _download(self, show_progress: bool) -> Path:
        import huggingface_hub as hub
        from huggingface_hub.utils.tqdm import disable_progress_bars

        if not show_progress:
            disable_progress_bars()
        try:
            for name in self.files:
                hub.hf_hub_download(self.repository, name, revision=self.revision, local_dir=self._beside("download"))
        except Exception as error:  # The hub's errors share no base with those of the network beneath it.
            raise SetupError(f"{self.repository} could not be downloaded ({type(error).__name__}).") from None
        return self._beside("download")

    def _beside(self, purpose: str) -> Path:
        return self.folder.with_name(f"{self.name}.{purpose}")
