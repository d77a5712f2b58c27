"""Starts Berth's hook, which follows the quantum tasks that a pod submits.

`berth probe stage` copies this file into the pod as `sitecustomize.py`, so every interpreter there
runs it at start-up. It therefore imports next to nothing, and loads the package `berth_sdks` beside it
only when the application imports a vendor's SDK. Both keep to Python 3.6 and its standard library.
The names that they share with the probe are those of `src/probe/layout.ts`.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

PACKAGE = "berth_sdks"
HOOK_DIR = os.path.dirname(os.path.abspath(__file__))

# For each module of an SDK, the module of the package that patches it, and the function there that does so.
TARGETS = {
    "azure.quantum.job.base_job": ("azure", "patch_uploads"),
    "azure.quantum.workspace": ("azure", "patch_workspace"),
    "botocore.client": ("braket", "patch_client"),
    "iqm.iqm_server_client.iqm_server_client": ("iqm", "patch_client"),
    "iqm.iqm_server_client.iqm_server_executor": ("iqm", "patch_executor"),
    "qiskit_ibm_runtime.api.rest.runtime": ("ibm", "patch_jobs"),
    "qiskit_ibm_runtime.api.rest.runtime_session": ("ibm", "patch_sessions"),
    "qiskit_ionq.ionq_client": ("ionq", "patch_client"),
    "qiskit_ionq.ionq_session": ("ionq", "patch_sessions"),
    "qnexus.client.jobs._execute": ("quantinuum", "patch_jobs"),
    "qrmi": ("qrmi", "patch_resources"),
}


def shared_path(*names: str) -> str:
    return os.path.join(os.environ.get("BERTH_DIR") or "/berth", *names)


def warn(message: str) -> None:
    try:
        os.write(2, f"berth: {message}\n".encode(errors="replace"))
    except OSError:
        pass


def patch(module: "ModuleType") -> None:
    try:
        from importlib import import_module

        if PACKAGE not in sys.modules:
            # The hook's folder has left `sys.path` by now.
            package = type(sys)(PACKAGE)
            package.__path__ = [os.path.join(HOOK_DIR, PACKAGE)]
            sys.modules.setdefault(PACKAGE, package)
        name, function = TARGETS[module.__name__]
        getattr(import_module(f"{PACKAGE}.{name}"), function)(module)
    except Exception as error:
        warn(f"cannot follow the tasks of this version of {module.__name__}: {error!r}")


class PatchingFinder:
    """Patches an SDK when, and only if, the application imports it."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in TARGETS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    loader: Any = PatchingLoader(spec)
                    spec.loader = loader
                return spec
        return None


class PatchingLoader:
    """Stands in for a module's real loader until the module has run."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self.real: Any = spec.loader
        self.spec = spec

    def __getattr__(self, name: str) -> "Any":
        return getattr(self.real, name)

    def exec_module(self, module: "ModuleType") -> None:
        self.spec.loader = module.__loader__ = self.real
        self.real.exec_module(module)
        patch(module)


def follow_submissions() -> None:
    if not os.environ.get("BERTH_POD_UID") or os.environ.get("BERTH_ROLE") == "consumer":
        return
    sys.meta_path.insert(0, PatchingFinder())
    # A .pth file runs earlier still, and may have imported one.
    for name in TARGETS.keys() & sys.modules.keys():
        patch(sys.modules[name])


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
    try:
        restore_python_path(HOOK_DIR)
    except Exception as error:
        warn(f"could not restore the image's PYTHONPATH: {error!r}")
    follow_submissions()
    run_own_sitecustomize(HOOK_DIR)


if __name__ == "sitecustomize":
    main()
