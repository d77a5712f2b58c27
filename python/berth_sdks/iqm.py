"""An IQM Server, by way of iqm-client."""

import json
from types import ModuleType
from typing import Any
from uuid import UUID

from .patching import Call, around
from .submission import digest, submit, without

UNUSABLE = ("failed", "cancelled")


def patch_executor(module: ModuleType) -> None:
    patch(module.IQMServerExecutor)


def patch_client(module: ModuleType) -> None:
    """Older releases have no executor, and submit from the client."""
    for name in ("IQMServerClient", "_IQMServerClient"):
        if hasattr(getattr(module, name, None), "_submit_job"):
            patch(getattr(module, name))


def patch(owner: Any) -> None:
    @around(owner, "_submit_job")
    def submit_job(original: Call, executor: Any, **job: Any) -> Any:
        client = getattr(executor, "client", executor)

        def find(job_id: str) -> Any:
            data = executor.get_job(UUID(job_id))
            return None if data.status in UNUSABLE else data

        return submit(
            "iqm",
            describe=lambda: [client.root_url, client._quantum_computer, describe(job)],
            find=find,
            send=lambda: original(executor, **job),
            id_of=lambda data: data.id,
            endpoint=lambda: client.root_url,
        )


def describe(job: Any) -> Any:
    if job.get("json_data") is None:
        return {**job, "protobuf_data": digest(job["protobuf_data"])}
    return {**job, "json_data": unnamed(job["json_data"])}


def unnamed(text: str) -> Any:
    request = json.loads(text)
    # Qiskit numbers the circuits that have no name. A program in QIR is a string.
    circuits = [without(it, "name") if isinstance(it, dict) else it for it in request["circuits"]]
    return {**request, "circuits": circuits}
