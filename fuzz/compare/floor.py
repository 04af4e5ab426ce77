"""A lower bound on executed reloads: Belady's MIN on the path that each input takes, as if it were known beforehand.

It binds any allocator that keeps the order of the instructions, holds values only in allocatable registers of their
class, and remakes only constants. Moves are free, and temporaries, tuples and fixed registers take no room.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from regfuzz.allocator.allocation import REMAKEABLE
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.interpreter import Outcome
from regfuzz.allocator.ir.op import Op
from regfuzz.allocator.ir.types import REGISTER_CLASS, V128, Type
from regfuzz.allocator.machine.constraints import Rule
from regfuzz.allocator.machine.demands import parameter_locations
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import CLASS_MASKS, INCOMING
from regfuzz.strategies.programs.case import Case


class _Datum(NamedTuple):
    """What one execution of an instruction has made. Copies and block parameters are only further names for it."""

    serial: int
    type: Type
    remakeable: bool = False


class _Executed(NamedTuple):
    op: Op
    operands: list[_Datum]
    results: list[_Datum]

    @property
    def is_call(self) -> bool:
        return self.op.variadic and self.op.edges is None


def _trace(function: Function, outcome: Outcome, parameters: list[_Datum]) -> Iterator[_Executed]:
    data = dict(zip(function.parameters, parameters, strict=True))
    serials = count(len(parameters))
    block = function.blocks[0]
    for taken in (*outcome.path, None):
        for op, results, operands, _, _ in block.instructions:
            if op.feature == "side-exits":
                if taken is None:  # the run may end here
                    return
                operands = operands[:-1]  # what it would return is not read
            if op.family == "copy":
                data[results[0]] = data[operands[0]]
                continue
            made = [_Datum(next(serials), function.types[value], op.family in REMAKEABLE) for value in results]
            yield _Executed(op, [data[value] for value in operands], made)
            data.update(zip(results, made, strict=True))
        if taken is not None:
            target, arguments = block.edges[taken[1]]
            block = function.blocks[target]
            data.update(zip(block.parameters, [data[value] for value in arguments], strict=True))


def _next_uses(trace: list[_Executed], machine: Machine) -> tuple[dict[_Datum, int], list[dict[_Datum, int]]]:
    """The first use of each parameter; and by instruction, the next use of its data, if a register can last so long."""
    following: dict[_Datum, int] = {}
    after = []
    for position, executed in reversed(list(enumerate(trace))):
        ahead = {datum: following.pop(datum) for datum in executed.results if datum in following}
        if executed.is_call and machine.convention.call_truncates:
            following = {datum: use for datum, use in following.items() if datum.type is not V128}
        after.append(ahead | {datum: following[datum] for datum in executed.operands if datum in following})
        following.update({datum: position for datum in executed.operands if not datum.remakeable})
    return following, after[::-1]


def _keep_nearest(held: dict[_Datum, int], room: int) -> dict[_Datum, int]:
    return held if len(held) <= room else dict(sorted(held.items(), key=lambda item: item[1])[: max(room, 0)])


def _reloads_on_path(function: Function, machine: Machine, outcome: Outcome) -> int:
    parameters = [_Datum(serial, type) for serial, type in enumerate(function.parameter_types)]
    arriving = {p for p, at in zip(parameters, parameter_locations(function, machine), strict=True) if at < INCOMING}
    trace = list(_trace(function, outcome, parameters))
    first_uses, next_uses = _next_uses(trace, machine)
    reloads = 0
    for register_class, mask in enumerate(CLASS_MASKS):
        own = {type for type in Type if type < len(REGISTER_CLASS) and REGISTER_CLASS[type] == register_class}
        registers = (machine.allocatable & mask).bit_count()
        saved = (machine.allocatable & mask & machine.convention.callee_saved).bit_count()
        held = {datum: use for datum, use in first_uses.items() if datum in arriving and datum.type in own}
        for executed, ahead in zip(trace, next_uses, strict=True):
            uses, defines, *_ = executed.op.constraints
            read = {datum for datum in executed.operands if datum.type in own}
            reloads += sum(held.pop(datum, None) is None and not datum.remakeable for datum in read)
            pairs = zip(executed.operands, uses, strict=False)  # arguments have no constraint of their own
            held = _keep_nearest(held, registers - len(read & {d for d, use in pairs if use.rule is Rule.REGISTER}))
            held |= {datum: ahead[datum] for datum in read if datum in ahead}
            written = zip(executed.results, defines, strict=True)
            room = registers - sum(datum.type in own and define.rule is not Rule.FIXED for datum, define in written)
            held = _keep_nearest(held, saved if executed.is_call else room)
            held |= {datum: ahead[datum] for datum in executed.results if datum in ahead and datum.type in own}
    return reloads


def fewest_reloads(case: Case) -> int:
    """Summed over the case's inputs."""
    return sum(_reloads_on_path(case.function, case.machine, outcome) for outcome in case.outcomes)
