"""Tells the probe of a vendor's session, and keeps the session open for the consumers."""

import os
import time
from typing import Any, Callable

from . import volume

TICK_SECONDS = 0.2
# Room for a probe that restarts.
PROBE_GONE_SECONDS = 60


def opened(session_id: Callable[[], Any]) -> None:
    try:
        volume.append("sessions", str(session_id()), submitted())
    except Exception as error:
        volume.warn(f"could not hand a session to the probe: {error!r}")


def close(
    session_id: Callable[[], Any], send: Callable[[], Any], hold: bool = True, may_cancel: bool = True
) -> Any:
    """Waits for the consumers, if this pod has opened the session and has submitted something since.

    A close that `may_cancel` the session's queued tasks is not sent if those are to outlast the pod.
    """
    try:
        own = str(session_id())
        with open(volume.path("sessions"), encoding="utf-8") as file:
            states = dict(line.rstrip("\n").partition(" ")[::2] for line in file)
        if states.get(own, "closed") != "closed":
            if hold and states[own] != submitted():
                wait_for_consumers()
                if may_cancel and was_told("kept") and not was_told("cancelled"):
                    volume.warn("the session is left open, so that its tasks keep their places")
                    return None
            volume.append("sessions", own, "closed")
    except Exception as error:
        volume.warn(f"could not keep a session open for the consumers: {error!r}")
    return send()


def was_told(*news: str) -> bool:
    return any(os.path.exists(volume.path(it)) for it in news)


def submitted() -> str:
    """A figure that changes with every task."""
    return str(os.path.getsize(volume.path("tasks")))


def wait_for_consumers() -> None:
    # A request of its own, since what Berth said before the last task or the signal no longer holds.
    request = volume.path("closing", os.urandom(8).hex())
    open(request, "xb").close()
    heartbeat, heard_at = None, time.monotonic()
    while os.path.exists(request) and not was_told("done", "cancelled", "kept"):
        latest = changed_at(volume.path("heartbeat"))
        if latest != heartbeat:
            heartbeat, heard_at = latest, time.monotonic()
        if time.monotonic() - heard_at >= PROBE_GONE_SECONDS:
            volume.warn("the probe has gone, so the session is closed")
            return
        time.sleep(TICK_SECONDS)


def changed_at(path: str) -> Any:
    return os.stat(path).st_mtime_ns if os.path.exists(path) else None
