"""Knows which tasks an earlier run of the application has left, and lets each be taken over only once."""

import fcntl
import hashlib
import os
import re
from contextlib import contextmanager
from functools import lru_cache
from typing import BinaryIO, Dict, Iterator, List

from . import volume


@lru_cache(maxsize=None)
def container_run() -> str:
    """The same for every process of a container, and different once the container has restarted."""
    # When the container's first process started.
    started = read("/proc/1/stat").rpartition(")")[2].split()[19:20]
    # A pod may share its process 1, but the kubelet mounts a new termination log for each run.
    logs = re.findall(r"^\d+ \d+ \S+ (\S*/containers/[^/ ]+/[0-9a-f]+) ", read("/proc/self/mountinfo"), re.M)
    return hashlib.sha256(" ".join(started + logs).encode()).hexdigest()[:12]


def read(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="ignore") as file:
            return file.read()
    except OSError:
        return ""


def container() -> str:
    return os.environ.get("BERTH_CONTAINER") or "-"


def note(task_id: str, submission: str) -> None:
    """The note goes first, so that the probe never meets the id without its vendor."""
    volume.append("submissions", task_id, submission, container(), container_run())
    volume.append("tasks", task_id)


class Ledger:
    """One process's view of `BERTH_EARLIER_TASKS` and of the volume's notes."""

    def __init__(self) -> None:
        self.offset = 0
        # The ids that nobody has taken, by submission and oldest first.
        self.free: Dict[str, Dict[str, None]] = {}
        for entry in os.environ.get("BERTH_EARLIER_TASKS", "").split(","):
            submission, _, task_id = entry.partition("=")
            if task_id:
                self.free.setdefault(submission, {})[task_id] = None

    @contextmanager
    def free_tasks(self, submission: str) -> Iterator[List[str]]:
        """No other thread or process takes a task until the block ends."""
        with open(volume.path("submissions"), "a+b") as notes:
            fcntl.flock(notes, fcntl.LOCK_EX)
            try:
                self.catch_up(notes)
                yield list(self.free.get(submission, ()))
            finally:
                # Closing would not do, if a process that was forked meanwhile has the file too.
                fcntl.flock(notes, fcntl.LOCK_UN)

    def discard(self, submission: str, task_id: str) -> None:
        self.free.get(submission, {}).pop(task_id, None)

    def catch_up(self, notes: BinaryIO) -> None:
        notes.seek(self.offset)
        for line in notes:
            if not line.endswith(b"\n"):
                break
            self.offset += len(line)
            fields = line.decode(errors="replace").split()
            if len(fields) != 4:
                continue
            task_id, submission, owner, run = fields
            if owner == container() and run != container_run():
                self.free.setdefault(submission, {})[task_id] = None
            else:
                self.discard(submission, task_id)


@lru_cache(maxsize=None)
def ledger() -> Ledger:
    return Ledger()
