"""IBM Quantum, by way of Qiskit Runtime."""

import base64
import io
import json
import re
import zlib
from types import ModuleType
from typing import Any, Dict

from . import session
from .patching import Call, around
from .submission import submit, without
from .tagging import TAG_KEY, Tagger

MOST_TAGS = 8
# The primitives repeat some of these inside their parameters.
INCIDENTAL = ("job_tags", "log_level", "session_id", "session_time", "start_session")
# How QPY begins in base64, when it is plain and when it is compressed.
PLAIN, COMPRESSED = "UUlTS0lU", "eJ"
# The Estimator numbers its changes of basis with a counter that the whole process shares.
BASIS = re.compile(r"basis_changes\.basis\d+")

tagger = Tagger()


def patch_jobs(module: ModuleType) -> None:
    @around(module.Runtime, "program_run")
    def program_run(original: Call, api: Any, *args: Any, **plain: Any) -> Any:
        def describe() -> Any:
            text = json.dumps([args, plain], cls=module.RuntimeEncoder)
            return canonical(json.loads(renumbered(text)))

        def find(job_id: str) -> Any:
            job = api.program_job(job_id).get(exclude_params=True)
            status = job.get("status") or job["state"]["status"]
            usable = not status.lower().startswith(("failed", "cancel"))
            return {"id": job_id, "backend": job.get("backend")} if usable else None

        tag = f"{TAG_KEY}:{tagger.pod_uid}"
        tags = plain.get("job_tags") or []
        has_room = "job_tags" in plain and isinstance(tags, list) and len(tags) < MOST_TAGS
        tagged = {**plain, "job_tags": [*tags, tag]} if has_room and tag not in tags else None
        return submit(
            "ibm",
            describe=describe,
            find=find,
            send=lambda: tagger.send(lambda kwargs: original(api, *args, **kwargs), plain, tagged),
            id_of=lambda reply: reply["id"],
        )


def patch_sessions(module: ModuleType) -> None:
    def id_of(api: Any) -> Any:
        return api.prefix_url.rpartition("/")[2]

    @around(module.RuntimeSession, "create")
    def create(original: Call, *args: Any, **kwargs: Any) -> Any:
        reply = original(*args, **kwargs)
        session.opened(lambda: reply["id"])
        return reply

    @around(module.RuntimeSession, "close")
    def close(original: Call, api: Any) -> Any:
        return session.close(lambda: id_of(api), lambda: original(api), may_cancel=False)

    @around(module.RuntimeSession, "cancel")
    def cancel(original: Call, api: Any) -> Any:
        return session.close(lambda: id_of(api), lambda: original(api), hold=False)


def renumbered(text: str) -> str:
    numbers: Dict[str, int] = {}
    return BASIS.sub(
        lambda name: f"basis_changes.basis{numbers.setdefault(name.group(), len(numbers))}", text
    )


def canonical(value: Any) -> Any:
    """Replaces QPY wherever it is nested, since it holds generated names and random ids."""
    if isinstance(value, dict):
        return {name: canonical(item) for name, item in without(value, *INCIDENTAL).items()}
    if isinstance(value, list):
        return [canonical(item) for item in value]
    try:
        if isinstance(value, str) and value.startswith("{"):
            return {"json": canonical(json.loads(value))}
        if isinstance(value, str) and value.startswith((PLAIN, COMPRESSED)):
            return {"circuits": circuits_of(value)}
    except Exception:
        # As it stands, it can at worst fail to match.
        pass
    return value


def circuits_of(text: str) -> Any:
    from qiskit import qasm3, qpy

    data = base64.b64decode(text)
    circuits = qpy.load(io.BytesIO(data if text.startswith(PLAIN) else zlib.decompress(data)))
    return [[qasm3.dumps(circuit, disable_constants=True), circuit.metadata] for circuit in circuits]
