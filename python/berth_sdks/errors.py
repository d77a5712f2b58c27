"""Tells what an error of any of the SDKs means."""

import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")

PAUSES_SECONDS = (1, 2, 4, 8, 15, 30)
# The errors for an unknown task that carry no status: IQM's, two of Nexus's, and QRMI's.
UNKNOWN_TASK = ("NotFoundError", "ZeroMatches", "DataGone", "TaskNotFoundError")
# These mean that the SDK has changed, and not that the vendor has failed.
MISREADINGS = (AttributeError, ImportError, TypeError)


class Outage(RuntimeError):
    """The vendor could not say whether the work has been paid for already."""


def http_status(error: Exception) -> Optional[int]:
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    else:
        status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    return status if isinstance(status, int) else None


def is_unknown_task(error: Exception) -> bool:
    return http_status(error) in (404, 410) or type(error).__name__ in UNKNOWN_TASK


def may_pass(error: Exception) -> bool:
    status = http_status(error) or 0
    refused = 400 <= status < 500 and status not in (408, 429)
    return not (refused or is_unknown_task(error) or isinstance(error, MISREADINGS))


def patiently(ask: Callable[[], T]) -> T:
    """Asks again during an outage, for about a minute."""
    pauses = list(PAUSES_SECONDS)
    while True:
        try:
            return ask()
        except Exception as error:
            if not may_pass(error):
                raise
            if not pauses:
                message = (
                    "berth: the vendor cannot say whether this task exists already, so it was not submitted"
                )
                raise Outage(message) from error
        time.sleep(pauses.pop(0))
