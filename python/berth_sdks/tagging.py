"""Tags a submission with the pod's UID, so that the probe can find it without the volume."""

import os
from typing import Any, Callable, Dict, Optional

from . import volume
from .errors import http_status

TAG_KEY = "berth-pod-uid"
# These say that nothing was created. A timeout or a 5xx leaves that open, so it is never resent.
REFUSALS = (400, 403, 422)

Arguments = Dict[str, Any]


class Tagger:
    """Sends the submissions to one vendor."""

    def __init__(self) -> None:
        self.pod_uid = os.environ["BERTH_POD_UID"]
        self.refused = False

    def send(self, send: Callable[[Arguments], Any], plain: Arguments, tagged: Optional[Arguments]) -> Any:
        if tagged is None or self.refused:
            return send(plain)
        try:
            return send(tagged)
        except Exception as error:
            # A policy that forbids the tag need not say so, so any refusal may be our doing.
            if http_status(error) not in REFUSALS:
                raise
        # Outside the handler, so that a second refusal is the error that the application would have had.
        reply = send(plain)
        self.refused = True
        volume.warn(f"the tag {TAG_KEY} was refused, so tasks go without it")
        return reply
