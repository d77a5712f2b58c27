"""Quantinuum's Nexus, by way of qnexus."""

import inspect
from types import ModuleType
from typing import Any

from .errors import patiently
from .patching import Call, around
from .submission import digest, submit, without

UNUSABLE = ("ERROR", "CANCELLING", "CANCELLED", "TERMINATED", "DEPLETED")
INCIDENTAL = ("name", "description", "properties", "project")


def patch_jobs(module: ModuleType) -> None:
    @around(module, "start_execute_job")
    def start_execute_job(original: Call, *args: Any, **kwargs: Any) -> Any:
        given = {**dict(zip(inspect.signature(original).parameters, args)), **kwargs}
        # A syntax checker only prices a program, and must release nobody.
        if str(getattr(given.get("backend_config"), "device_name", "")).endswith("SC"):
            return original(*args, **kwargs)
        return submit(
            "quantinuum",
            describe=lambda: [url(), {name: content(it) for name, it in without(given, *INCIDENTAL).items()}],
            find=find,
            send=lambda: original(*args, **kwargs),
            id_of=lambda job: job.id,
            endpoint=url,
        )


def url() -> Any:
    from qnexus.config import CONFIG

    return CONFIG.url


def find(job_id: str) -> Any:
    from qnexus.client import jobs

    job = jobs.get(id=job_id)
    return None if job.last_status in UNUSABLE else job


def content(value: Any) -> Any:
    """Each run uploads or compiles its programs anew, so their ids say nothing."""
    if isinstance(value, list):
        return [content(item) for item in value]
    if hasattr(value, "download_circuit"):
        return without(patiently(value.download_circuit).to_dict(), "name")
    if hasattr(value, "download_wasm_contents"):
        return digest(patiently(value.download_wasm_contents).bytecode_base64)
    if hasattr(value, "download_gpu_decoder_config_contents"):
        return patiently(value.download_gpu_decoder_config_contents)
    for download in ("download_hugr_bytes", "download_qir"):
        if hasattr(value, download):
            return digest(patiently(getattr(value, download)))
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else value
