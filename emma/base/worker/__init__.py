"""Work whose cost an input decides runs in other processes, under a cap on time and memory."""

from emma.base.worker.job import JobFailed, Limits
from emma.base.worker.worker import Worker

__all__ = ["JobFailed", "Limits", "Worker"]
