"""Which oracles see a failure. A verdict comes from the first that does, so emulation is asked again on its own."""

from typing import Any

from regfuzz.fuzz.finding import Finding, Found
from regfuzz.fuzz.scratch.trees.emulation import check_by_emulation
from regfuzz.fuzz.scratch.trees.judge import Refusal
from regfuzz.fuzz.target import Options, Target
from regfuzz.fuzz.targets.allocator import AllocatorTarget
from regfuzz.fuzz.targets.scratch import TreeTarget

_STATIC_ORACLES = {
    "exception": ("crash", "hang", "scratch-misuse"),
    "checker": ("lost-value", "constraint", "bad-slot", "bad-move", "malformed"),
    "assembler": ("bad-assembly",),
    "lifetimes": ("scratch-clobbered", "scratch-unset", "use-after-release", "unborrowed-register", "unbalanced-save"),
    "exhaustion": ("needless-exhaustion", "missing-exhaustion"),
    "second emission": ("unstable-code",),
}
_BY_KIND = {kind: oracle for oracle, kinds in _STATIC_ORACLES.items() for kind in kinds}


def oracles_that_see(target: Target[Any], case: Any, finding: Finding, options: Options) -> set[str]:
    oracles = {_BY_KIND[finding.kind]} if finding.kind in _BY_KIND else set()
    if oracles == {"exception"}:
        return oracles
    try:
        if isinstance(target, AllocatorTarget):
            target.emulate(case, target.allocate(case, options), options)
        elif isinstance(target, TreeTarget):
            check_by_emulation(case, target.emit(case, options), target.judge(options).macros)
    except Found as found:
        if found.finding.kind not in _BY_KIND:
            oracles.add("emulation")
    except Refusal:
        pass
    return oracles or {"ownership model"}
