"""The many names of one AArch64 register."""

_CANONICAL = {
    **{f"{view}{number}": f"x{number}" for view in "xw" for number in range(31)},
    **{f"{view}{number}": f"q{number}" for view in "qvdshb" for number in range(32)},
    "ip0": "x16",
    "ip1": "x17",
    "fp": "x29",
    "lr": "x30",
    "wsp": "sp",
    "wzr": "xzr",
}

VECTORS = frozenset(f"q{number}" for number in range(32))


def canonical(name: str) -> str:
    """x16 for w16 and IP0; q3 for d3 and v3.4s. A name of another architecture stands for itself."""
    return _CANONICAL.get(name) or _CANONICAL.get(name.lower().partition(".")[0], name.lower())


class Views(str):
    """A canonical name whose format spec picks a view: `{:w}` gives w16 for x16, and `{:v}` gives v3 for q3."""

    __slots__ = ()

    def __format__(self, view: str) -> str:
        if self == "sp":
            return "wsp" if view == "w" else "sp"
        return (view or self[0]) + self[1:]
