"""pyasc's high-level kernel APIs. They are loaded at first use, since most kernels do without."""

from typing import Any

from ascsim.asc import missing


def __getattr__(name: str) -> Any:
    if not name.startswith("_") or name == "__all__":
        from ascsim.asc import matmul, vector

        names = matmul.NAMES | vector.NAMES
        globals().update(names, __all__=list(names))
    return globals()[name] if name in globals() else missing.members_of("asc.adv")(name)
