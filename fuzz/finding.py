"""What an oracle says about a case that fails."""

from typing import NamedTuple

WRONG_OUTPUT = ("wrong-result", "wrong-memory", "wrong-call")
"""Which of these a wrong value ends up as is an accident of the case."""


class Finding(NamedTuple):
    kind: str
    """One of the kinds in docs/findings.md."""
    message: str
    """One sentence about this case, with its registers and values."""
    cause: str = ""
    """The cause without anything particular to the case. Findings of one target, kind and cause are one bug."""
    details: tuple[str, ...] = ()
    """Further lines, such as a traceback."""

    @property
    def identity(self) -> tuple[str, str]:
        return "wrong-output" if self.kind in WRONG_OUTPUT else self.kind, self.cause


class Found(Exception):
    """Carries a finding out of the stage that saw it."""

    def __init__(self, kind: str, message: str, cause: str = "", details: tuple[str, ...] = ()) -> None:
        super().__init__(kind, message, cause, details)
        self.finding = Finding(kind, message, cause, details)

    def __str__(self) -> str:
        return f"{self.finding.kind}: {self.finding.message}"
