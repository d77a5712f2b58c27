"""The hook's side of the folder that it shares with the probe."""

import os


def path(*names: str) -> str:
    return os.path.join(os.environ.get("BERTH_DIR") or "/berth", *names)


def append(name: str, *fields: str) -> None:
    # One unbuffered append, so that threads and processes cannot interleave.
    with open(path(name), "ab", buffering=0) as file:
        file.write((" ".join(fields) + "\n").encode())


def note_endpoint(vendor: str, url: str) -> None:
    """Renames the file into place, so that the probe never sends a key to half of a URL."""
    draft = path("endpoints", f".{os.urandom(8).hex()}")
    with open(draft, "w", encoding="utf-8") as file:
        file.write(url)
    os.chmod(draft, 0o644)
    os.replace(draft, path("endpoints", vendor))


def warn(message: str) -> None:
    try:
        os.write(2, f"berth: {message}\n".encode(errors="replace"))
    except OSError:
        pass
