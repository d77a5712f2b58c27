"""IonQ's own cloud, by way of qiskit-ionq."""

import json
from types import ModuleType
from typing import Any

from . import session
from .patching import Call, around
from .submission import submit, without

UNUSABLE = ("failed", "canceled")


def patch_client(module: ModuleType) -> None:
    @around(module.IonQClient, "submit_job")
    def submit_job(original: Call, client: Any, job: Any) -> Any:
        # A dry run only compiles, and must release nobody.
        if getattr(job, "_dry_run", False):
            return original(client, job)

        def find(job_id: str) -> Any:
            # Not `retrieve_job`, which waits out an outage however long that lasts.
            reply = client.get_with_retry(client.make_path("jobs", job_id), headers=client.api_headers)
            reply.raise_for_status()
            return None if reply.json()["status"] in UNUSABLE else reply.json()

        return submit(
            "ionq",
            describe=lambda: [client._url, describe(job)],
            find=find,
            send=lambda: original(client, job),
            id_of=lambda reply: reply["id"],
            endpoint=lambda: client._url,
        )


def patch_sessions(module: ModuleType) -> None:
    @around(module.Session, "_create_session")
    def create(original: Call, own: Any, *args: Any, **kwargs: Any) -> None:
        original(own, *args, **kwargs)
        session.opened(lambda: own.session_id)

    @around(module.Session, "close")
    def close(original: Call, own: Any) -> Any:
        return session.close(lambda: own.session_id, lambda: original(own))


def describe(job: Any) -> Any:
    from qiskit_ionq.helpers import decompress_metadata_string, qiskit_to_ionq

    text = qiskit_to_ionq(
        job.circuit, job.backend(), job._passed_args, job.extra_query_params, job.extra_metadata
    )
    request = json.loads(text)
    if "circuits" in request["input"]:
        request["input"]["circuits"] = [without(it, "name") for it in request["input"]["circuits"]]
    # The rest of the metadata is labels, but this says which qubit is measured into which bit.
    header = decompress_metadata_string(request["metadata"]["qiskit_header"])
    headers = [without(it, "name") for it in (header if isinstance(header, list) else [header])]
    return [without(request, "name", "metadata", "session_id"), headers, job._passed_args.get("sampler_seed")]
