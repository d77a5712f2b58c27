"""Azure Quantum, by way of azure-quantum."""

import gzip
import inspect
import os
from types import ModuleType
from typing import Any, Dict

from . import session as sessions
from .errors import patiently
from .patching import Call, around
from .submission import digest, submit, without

UNUSABLE = ("Failed", "CancellationRequested", "Cancelling", "Cancelled")
INCIDENTAL = ("id", "name", "containerUri", "inputDataUri", "outputDataUri", "sessionId", "tags")

# The digest of each blob that this process has uploaded, by its container and its name.
uploads: Dict[str, Dict[str, str]] = {}


def patch_uploads(module: ModuleType) -> None:
    @around(module.BaseJob, "upload_input_data")
    def upload_input_data(original: Call, *args: Any, **kwargs: Any) -> Any:
        uri = original(*args, **kwargs)
        given = {**dict(zip(inspect.signature(original).parameters, args)), **kwargs}
        data = given.get("input_data")
        data = data.encode() if isinstance(data, str) else data
        blobs = uploads.setdefault(unsigned(given["container_uri"]), {})
        # A stream cannot be read again, so it matches nothing.
        blobs[unsigned(uri)] = digest_of_blob(data) if isinstance(data, bytes) else os.urandom(8).hex()
        return uri


def patch_workspace(module: ModuleType) -> None:
    @around(module.Workspace, "submit_job")
    def submit_job(original: Call, workspace: Any, job: Any) -> Any:
        def find(job_id: str) -> Any:
            found = workspace.get_job(job_id)
            return None if found.details.status in UNUSABLE else found

        return submit(
            "azure",
            describe=lambda: [url_of(workspace), describe(job)],
            find=find,
            send=lambda: original(workspace, job),
            id_of=lambda reply: reply.id,
            endpoint=lambda: url_of(workspace),
        )

    @around(module.Workspace, "open_session")
    def open_session(original: Call, workspace: Any, session: Any) -> None:
        original(workspace, session)
        sessions.opened(lambda: session.id)

    @around(module.Workspace, "close_session")
    def close_session(original: Call, workspace: Any, session: Any) -> Any:
        return sessions.close(lambda: session.id, lambda: original(workspace, session))


def url_of(workspace: Any) -> str:
    endpoint = workspace._connection_params.quantum_endpoint.rstrip("/")
    group = f"subscriptions/{workspace.subscription_id}/resourceGroups/{workspace.resource_group}"
    return f"{endpoint}/{group}/providers/Microsoft.Quantum/workspaces/{workspace.name}"


def describe(job: Any) -> Any:
    """Each run uploads its input to a new container, so the input's address says nothing."""
    details = job.details.as_dict()
    container, uri = unsigned(details["containerUri"]), details["inputDataUri"]
    blobs = dict(uploads.get(container, {}))
    data = blobs.pop(unsigned(uri), None) or digest_of_blob(patiently(lambda: job.download_data(uri)))
    attachments = {name[len(container) :]: value for name, value in blobs.items()}
    # Qiskit numbers the circuits that have no name.
    metadata = without(details.get("metadata") or {}, "name")
    return [without(details, "metadata", *INCIDENTAL), metadata, data, attachments]


def digest_of_blob(data: bytes) -> str:
    # The header of gzip holds the time.
    return digest(gzip.decompress(data) if data.startswith(b"\x1f\x8b\x08") else data)


def unsigned(uri: str) -> str:
    return uri.partition("?")[0]
