"""The emulation oracle: the code, with returned registers poisoned, must do what the tree means."""

from regfuzz.allocator.call_trees.interpreter import Outcome, initial_values, interpret
from regfuzz.allocator.call_trees.macros import MACROS, WORD, Macros
from regfuzz.allocator.call_trees.tree import BASE, INTEGERS, SLOTS, STATE, VECTORS, CallTree, is_vector
from regfuzz.allocator.ir.types import I64, V128
from regfuzz.allocator.ir.world import BUFFER_ADDRESS
from regfuzz.allocator.machine.convention import Convention
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import Q0, location_name, parse_location
from regfuzz.fuzz.emulation import layout
from regfuzz.fuzz.emulation.emulator import Emulator, Image, Run, thread_emulator
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.trees.code import Emission
from regfuzz.fuzz.scratch.trees.poison import poisoned

_MACHINE = Machine(convention=Convention(callee_saved=0))
"""Which registers must survive depends on the tree, so we check that ourselves."""
_LOCATIONS = {name: parse_location(name) for name in (*STATE, BASE)}
_BYSTANDERS = [location_name(register) for register in (*range(4, 16), *range(19, 28), 29, *range(Q0 + 4, Q0 + 32))]
_BYTES = {
    name: slice(start := layout.register_offset(parse_location(name)), start + (16 if is_vector(name) else 8))
    for name in _BYSTANDERS
}
_INSTRUCTIONS_PER_STEP = 2000
_STACK_BYTES = 2048


def check_by_emulation(tree: CallTree, emission: Emission, macros: Macros = MACROS) -> None:
    base = BUFFER_ADDRESS - tree.distance & WORD
    with thread_emulator().loaded(Image(poisoned(emission), stack_bytes=_STACK_BYTES), _MACHINE) as emulator:
        for number, given in enumerate(tree.inputs, start=1):
            expected = interpret(tree, given, macros)
            values = initial_values(given) | {BASE: base}
            arguments = {_LOCATIONS[str(name)]: (V128 if is_vector(name) else I64, values[name]) for name in values}
            run = emulator.run(arguments, limit=_INSTRUCTIONS_PER_STEP * (expected.executed + 1))
            if not run.returned:
                raise Found("fault", "the code calls a function, which no call tree does", "call")
            _compare(expected, run, emulator, f"on input {number}")
            changed = [BASE] * (run.register(_LOCATIONS[BASE]) != base) + [
                name
                for name, where in _BYTES.items()
                if run.register_file[where] != layout.ENTRY_JUNK[where] and name not in tree.scratch
            ]
            if changed:
                raise Found("bystander-clobbered", f"{changed[0]} is no scratch register, but the code changes it")


def _compare(expected: Outcome, run: Run, emulator: Emulator, when: str) -> None:
    actual = {name: run.register(_LOCATIONS[name]) for name in INTEGERS + VECTORS}
    stack = emulator.read_memory(layout.CALLER_FRAME - 8 * len(SLOTS), 8 * len(SLOTS))
    actual |= {name: stack >> 64 * index & WORD for index, name in enumerate(SLOTS)}
    for name, value in actual.items():
        if value != expected.values[name]:
            raise Found("wrong-result", f"{when}, {name} should end as {expected.values[name]:#x}, not {value:#x}")
    if run.memory != expected.memory:
        offset = next(offset for offset, byte in enumerate(run.memory) if byte != expected.memory[offset])
        should, got = expected.memory[offset], run.memory[offset]
        raise Found("wrong-result", f"{when}, byte {offset:#x} of the buffer should end as {should:#x}, not {got:#x}")
