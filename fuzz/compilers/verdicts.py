"""Judges compiled code: on Unicorn first, and on qemu-user if that finds something."""

from dataclasses import replace
from functools import cache

from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.compilers.loading.compiled import Compiled
from regfuzz.fuzz.compilers.upstream.qemu import UNSEEN_KINDS, Qemu, qemu_program
from regfuzz.fuzz.emulation.emulator import Emulator
from regfuzz.fuzz.finding import Finding, Found
from regfuzz.fuzz.oracles.emulation import check_code
from regfuzz.strategies.programs.case import Case

DISAGREEMENT = "emulators-disagree"
_LINUX = Machine(reserved=0)
"""Linux leaves x18 to the compiler."""

_qemu = cache(Qemu)


def finding_of(compiled: Compiled, case: Case, executor: Emulator | None = None) -> Finding | None:
    try:
        check_code(compiled.image, replace(case, machine=_LINUX).with_outcomes(case.function, case.outcomes), executor)
    except Found as found:
        return found.finding
    return None


def _second_opinion(compiled: Compiled, case: Case, first: Finding) -> str:
    """Raises `Found` if qemu-user contradicts Unicorn."""
    program = qemu_program()
    if program is None:
        return "Not confirmed: qemu-aarch64 is not installed."
    try:
        second = finding_of(compiled, case, _qemu(program))
    except ChildProcessError as error:
        return f"Not confirmed: qemu-user could not run the code; {error}"
    if second is None and first.kind in UNSEEN_KINDS:
        return "Not confirmed: qemu-user does not watch for this, and computes the right values."
    if second is None:
        raise Found(DISAGREEMENT, f"the code is right on qemu-user, but on Unicorn, {first.message}", first.kind)
    if second.message == first.message:
        return "Confirmed on qemu-user."
    if second.kind == first.kind:
        return f"Confirmed on qemu-user: {second.message}."
    return f"On qemu-user it fails in another way: {second.message}."


def judge(compiled: Compiled, case: Case, *, quickly: bool = False) -> None:
    """Raise `Found` if the code is wrong; its last detail is qemu-user's opinion.

    `quickly` does not wait for an endless loop to time out there.
    """
    finding = finding_of(compiled, case)
    if finding is None:
        return
    kind, message, cause, details = finding
    if kind == "endless-loop" and quickly:
        raise Found(*finding)
    raise Found(kind, message, cause, (*details, _second_opinion(compiled, case, finding)))
