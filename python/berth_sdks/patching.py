"""Puts a wrapper around a function of an SDK."""

from functools import wraps
from typing import Any, Callable

Call = Callable[..., Any]


def around(owner: Any, name: str) -> Callable[[Call], None]:
    """A decorator. The wrapper is called with the original, and then with the caller's arguments."""

    def install(wrapper: Call) -> None:
        original = getattr(owner, name)
        if hasattr(original, "berth_patched"):
            return

        @wraps(original)
        def patched(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        vars(patched)["berth_patched"] = True
        is_static = isinstance(vars(owner).get(name), staticmethod)
        setattr(owner, name, staticmethod(patched) if is_static else patched)

    return install
