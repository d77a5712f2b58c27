"""QRMI, which stands in front of several vendors."""

from types import ModuleType
from typing import Any

from . import session
from .iqm import unnamed
from .patching import Call, around
from .submission import submit

# By type of resource. The probe can ask about the others only through a command.
VENDORS = {"IBMQiskitRuntimeService": "ibm", "IBMQuantumComputeService": "ibm", "IQMServer": "iqm"}
UNUSABLE = ("Failed", "Cancelled")


def patch_resources(module: ModuleType) -> None:
    @around(module.QuantumResource, "task_start")
    def task_start(original: Call, resource: Any, payload: Any) -> Any:
        kind = variant(resource.resource_type()) if hasattr(resource, "resource_type") else ""

        def describe() -> Any:
            fields = {name: getattr(payload, name) for name in payload.__match_args__}
            if "iqmjson" in fields:
                fields["iqmjson"] = unnamed(fields["iqmjson"])
            return [kind, resource.resource_id(), fields]

        return submit(
            VENDORS.get(kind, "qrmi"),
            describe=describe,
            find=lambda task_id: None if variant(resource.task_status(task_id)) in UNUSABLE else task_id,
            send=lambda: original(resource, payload),
            id_of=str,
        )

    @around(module.QuantumResource, "acquire")
    def acquire(original: Call, resource: Any) -> Any:
        token = original(resource)
        session.opened(lambda: token)
        return token

    @around(module.QuantumResource, "release")
    def release(original: Call, resource: Any, id: str) -> Any:
        return session.close(lambda: id, lambda: original(resource, id))


def variant(member: Any) -> str:
    """The members of QRMI's enums have no `name`."""
    return str(member).rpartition(".")[2]
