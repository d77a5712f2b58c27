"""Submits a task, unless an earlier run of the application has paid for the same one."""

import hashlib
import json
import os
from contextlib import ExitStack
from typing import Any, Callable, Optional

from . import volume
from .errors import MISREADINGS, Outage, is_unknown_task, patiently
from .ledger import ledger, note

Find = Callable[[str], Any]


def submit(
    vendor: str,
    describe: Callable[[], Any],
    find: Find,
    send: Callable[[], Any],
    id_of: Callable[[Any], Any],
    endpoint: Optional[Callable[[], str]] = None,
) -> Any:
    """Returns the SDK's reply to the submission.

    `describe` gives, as JSON, all that decides the result and nothing that differs from run to run.
    `find` makes a reply out of a task that exists, or gives None if that has failed or is cancelled.
    """
    submission = f"{vendor}.{digest_of(describe)}"
    # Some SDKs answer a cancelled task by submitting it again.
    if os.path.exists(volume.path("cancelled")):
        raise RuntimeError("berth: the gang has been cancelled, so nothing more is submitted")
    if endpoint:
        try:
            volume.note_endpoint(vendor, endpoint())
        except Exception as error:
            volume.warn(f"could not tell the probe the vendor's address: {error!r}")
    reply = patiently(lambda: adopt(submission, find))
    if reply is None:
        reply = send()
        hand_over(reply, submission, id_of)
    return reply


def digest_of(describe: Callable[[], Any]) -> str:
    try:
        return digest(json.dumps(describe(), sort_keys=True).encode())[:16]
    except Outage:
        raise
    except Exception as error:
        volume.warn(f"a later attempt will not recognise this submission: {error!r}")
        return os.urandom(8).hex()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def adopt(submission: str, find: Find) -> Any:
    with ExitStack() as stack:
        try:
            task_ids = stack.enter_context(ledger().free_tasks(submission))
        except OSError as error:
            volume.warn(f"could not look for an earlier task: {error!r}")
            return None
        for task_id in task_ids:
            reply = find_usable(find, task_id)
            ledger().discard(submission, task_id)
            if reply is not None:
                hand_over(task_id, submission)
                volume.warn(f"the task {task_id} of an earlier attempt is used, and nothing is submitted")
                return reply
    return None


def find_usable(find: Find, task_id: str) -> Any:
    try:
        return find(task_id)
    except MISREADINGS as error:
        volume.warn(f"cannot use an earlier task with this version of the SDK: {error!r}")
    except Exception as error:
        if not is_unknown_task(error):
            raise
    return None


def hand_over(task: Any, submission: str, id_of: Callable[[Any], Any] = str) -> None:
    try:
        note(str(id_of(task)), submission)
    except Exception as error:
        volume.warn(f"could not hand a task to the probe: {error!r}")


def without(fields: Any, *names: str) -> Any:
    return {name: value for name, value in fields.items() if name not in names}
