"""Tags the quantum tasks that a pod submits, and hands their ids to Berth's probe.

`berth probe stage` copies this file into the pod as `sitecustomize.py`, so every interpreter there
runs it at start-up. It therefore imports next to nothing, and keeps to the syntax of Python 3.6.
The names that it shares with the probe are those of `src/probe/layout.ts`.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    Arguments = dict[str, Any]
    Method = Callable[..., Any]

TAG_KEY = "berth-pod-uid"
MOST_BRAKET_TAGS = 50
MOST_IBM_TAGS = 8
# These say that nothing was created. A timeout or a 5xx leaves that open, so it is never resent.
REFUSALS = (400, 403, 422)


def shared_path(*names: str) -> str:
    return os.path.join(os.environ.get("BERTH_DIR") or "/berth", *names)


def warn(message: str) -> None:
    try:
        os.write(2, f"berth: {message}\n".encode(errors="replace"))
    except OSError:
        pass


class Submitter:
    """Sends the submissions to one vendor."""

    def __init__(self, pod_uid: str) -> None:
        self.pod_uid = pod_uid
        self.tag_refused = False

    def submit(
        self,
        send: "Callable[[Arguments], Any]",
        plain: "Arguments",
        tagged: "Arguments | None",
        id_field: str,
    ) -> "Any":
        reply = self.send_once(send, plain, tagged)
        try:
            # One unbuffered append, so that threads and processes cannot interleave.
            with open(shared_path("tasks"), "ab", buffering=0) as tasks:
                tasks.write(f"{reply[id_field]}\n".encode())
        except Exception as error:
            warn(f"could not hand a task to the probe: {error!r}")
        return reply

    def send_once(
        self, send: "Callable[[Arguments], Any]", plain: "Arguments", tagged: "Arguments | None"
    ) -> "Any":
        if tagged is None or self.tag_refused:
            return send(plain)
        try:
            return send(tagged)
        except Exception as error:
            # A policy that forbids the tag need not say so, so any refusal may be our doing.
            if http_status(error) not in REFUSALS:
                raise
        # Outside the handler, so that a second refusal is the error that the application would have had.
        reply = send(plain)
        self.tag_refused = True
        warn(f"the tag {TAG_KEY} was refused, so tasks go without it")
        return reply


def http_status(error: Exception) -> object:
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return getattr(error, "status_code", None)


def wrap_botocore(original: "Method", submitter: Submitter) -> "Method":
    def make_api_call(client: "Any", operation_name: str, api_params: "Arguments") -> "Any":
        if operation_name != "CreateQuantumTask":
            return original(client, operation_name, api_params)
        from uuid import uuid4

        # One token for both sends, so Braket makes one task even after an attempt whose reply was lost.
        plain = {"clientToken": str(uuid4()), **api_params}
        tags = plain.get("tags", {})
        has_room = isinstance(tags, dict) and len(tags) < MOST_BRAKET_TAGS
        tagged = {**plain, "tags": {TAG_KEY: submitter.pod_uid, **tags}} if has_room else None
        return submitter.submit(
            lambda params: original(client, operation_name, params), plain, tagged, "quantumTaskArn"
        )

    return make_api_call


def wrap_qiskit(original: "Method", submitter: Submitter) -> "Method":
    def program_run(*args: "Any", **plain: "Any") -> "Any":
        tag = f"{TAG_KEY}:{submitter.pod_uid}"
        tags = plain.get("job_tags") or []
        has_room = "job_tags" in plain and isinstance(tags, list) and len(tags) < MOST_IBM_TAGS
        tagged = {**plain, "job_tags": [*tags, tag]} if has_room and tag not in tags else None
        return submitter.submit(lambda kwargs: original(*args, **kwargs), plain, tagged, "id")

    return program_run


# By module: the class and method that every submission passes through, and what to put around it.
TARGETS = {
    "botocore.client": ("BaseClient", "_make_api_call", wrap_botocore),
    "qiskit_ibm_runtime.api.rest.runtime": ("Runtime", "program_run", wrap_qiskit),
}


def patch(module: "ModuleType", pod_uid: str) -> None:
    try:
        from functools import wraps

        class_name, method_name, wrap = TARGETS[module.__name__]
        owner = getattr(module, class_name)
        original = getattr(owner, method_name)
        if not hasattr(original, "berth_submitter"):
            submitter = Submitter(pod_uid)
            wrapper: Any = wraps(original)(wrap(original, submitter))
            wrapper.berth_submitter = submitter
            setattr(owner, method_name, wrapper)
    except Exception as error:
        warn(f"cannot follow the tasks of this version of {module.__name__}: {error!r}")


class PatchingFinder:
    """Patches an SDK when, and only if, the application imports it."""

    def __init__(self, pod_uid: str) -> None:
        self.pod_uid = pod_uid

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in TARGETS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    loader: Any = PatchingLoader(spec, self.pod_uid)
                    spec.loader = loader
                return spec
        return None


class PatchingLoader:
    """Stands in for a module's real loader until the module has run."""

    def __init__(self, spec: "ModuleSpec", pod_uid: str) -> None:
        self.real: Any = spec.loader
        self.spec = spec
        self.pod_uid = pod_uid

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.real, name)

    def exec_module(self, module: "ModuleType") -> None:
        self.spec.loader = module.__loader__ = self.real
        self.real.exec_module(module)
        patch(module, self.pod_uid)


def follow_submissions() -> None:
    pod_uid = os.environ.get("BERTH_POD_UID")
    if not pod_uid or os.environ.get("BERTH_ROLE") == "consumer":
        return
    sys.meta_path.insert(0, PatchingFinder(pod_uid))
    # A .pth file runs earlier still, and may have imported one.
    for name in TARGETS.keys() & sys.modules.keys():
        patch(sys.modules[name], pod_uid)


def image_python_path() -> "list[str]":
    """The image's own PYTHONPATH, which the webhook's has replaced."""
    try:
        with open(shared_path("pythonpath", os.environ["BERTH_CONTAINER"]), "rb") as file:
            value = os.fsdecode(file.read()).rstrip("\n")
    except (KeyError, FileNotFoundError):
        return []
    return value.split(os.pathsep) if value else []


def restore_python_path(hook_dir: str) -> None:
    """Puts the image's entries where the hook's folder is, since a start script may have added others."""
    image = image_python_path()
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    folders = [os.path.abspath(entry) for entry in entries]
    if not image or hook_dir not in folders:
        return
    after = folders.index(hook_dir) + 1
    if entries[after : after + len(image)] == image:
        return  # A parent process has done it.
    os.environ["PYTHONPATH"] = os.pathsep.join(entries[:after] + image + entries[after:])
    after = sys.path.index(hook_dir) + 1
    sys.path[after:after] = map(os.path.abspath, image)
    sys.path[:] = sorted(set(sys.path), key=sys.path.index)


def run_own_sitecustomize(hook_dir: str) -> None:
    """Steps aside for the module that this one hides. Python reports its errors as it always would."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != hook_dir]
    hook = sys.modules.pop(__name__, None)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        # The import that is running this file expects to find some module there.
        if hook is not None:
            sys.modules.setdefault(__name__, hook)


def main() -> None:
    hook_dir = os.path.dirname(os.path.abspath(__file__))
    try:
        restore_python_path(hook_dir)
    except Exception as error:
        warn(f"could not restore the image's PYTHONPATH: {error!r}")
    follow_submissions()
    run_own_sitecustomize(hook_dir)


if __name__ == "sitecustomize":
    main()
