"""The jobs that a live run has pushed, and that the engine has not been given yet."""

from collections import deque
from typing import Any

from .._core import MXNetError, Site, Storage
from .._core.events import Dependency, Failure, Hazard, Job


class HeldJobs:
    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()
        self._writer: dict[Storage, Job] = {}
        self._readers: dict[Storage, list[Job]] = {}
        # Other threads find a failure in these, so they never wait. This is what each had before.
        self._pending: dict[Storage, Any] = {}

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, job: Job, step_number: int) -> None:
        assert job.operation is not None
        job.operation.waited_for = self._dependencies(job)
        failure = _no_values(f"Step {step_number} of a paused run will write it.", job.site)
        for storage in _results(job):
            self._pending.setdefault(storage, storage.failure)
            storage.failure = failure
        self._jobs.append(job)

    def take(self) -> Job:
        """The oldest, ready to run. Nothing is added until all have been taken."""
        self._writer, self._readers = {}, {}
        job = self._jobs.popleft()
        for storage in (*job.reads, *job.writes):
            if storage in self._pending:
                storage.failure = self._pending.pop(storage)
        return job

    def abandon(self) -> None:
        while self._jobs:
            job = self._jobs.popleft()
            for storage in _results(job):
                storage.failure = _no_values("The run that was to write it was stopped.", job.site)
        self._writer, self._readers, self._pending = {}, {}, {}

    def touched(self) -> set[Storage]:
        return {each for job in list(self._jobs) for each in (*job.reads, *job.writes)}

    def updated(self) -> set[Storage]:
        return {each for job in list(self._jobs) for each in job.kept}

    def _dependencies(self, job: Job) -> list[Dependency]:
        found = [
            (self._writer.get(each), each, Hazard.READS_ITS_RESULT)
            for each in job.reads
            if each not in job.writes
        ]
        for each in job.writes:
            found.append((self._writer.get(each), each, Hazard.FOLLOWS_ITS_WRITE))
            readers = self._readers.pop(each, ())
            found += [(reader, each, Hazard.OVERWRITES_WHAT_IT_READS) for reader in readers]
            self._writer[each] = job
        for each in set(job.reads) - set(job.writes):
            self._readers.setdefault(each, []).append(job)
        return [Dependency(j.operation, s, why) for j, s, why in found if j and j.operation]


def _results(job: Job) -> list[Storage]:
    """Arrays that are only updated, such as gradients and states, can be read as they are."""
    return [storage for storage in job.writes if storage not in job.kept]


def _no_values(why: str, site: Site) -> Failure:
    return Failure(MXNetError(f"This array has no values. {why}"), site)
