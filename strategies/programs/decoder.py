"""A total function from a tape to a case: every tape gives a valid program that ends."""

from typing import Final, NamedTuple

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.repetition import expand
from regfuzz.allocator.ir.types import F64, I64, V128, Type
from regfuzz.allocator.machine.description import Machine
from regfuzz.strategies.programs.body import Body, Recipe
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.constants import Draw
from regfuzz.strategies.programs.features import ALL_FEATURES, FEATURES
from regfuzz.strategies.programs.inputs import candidate_input, choose_inputs
from regfuzz.strategies.programs.machines import decode_machine, register_count
from regfuzz.strategies.programs.palette import Palette, palette_for
from regfuzz.strategies.programs.skeleton import decode_skeleton
from regfuzz.strategies.programs.writer import Writer
from regfuzz.strategies.tape import endless

TAPE_BYTES: Final = 384
_HEADER_BYTES, _SHAPE_BYTES = 48, 48
"""A tape has a header, then the shape of the graph, then records of instructions."""

_SIZES: Final = (4, 8, 12, 16, 24, 32, 40, 48, 60, 72, 84, 100, 120, 150, 200, 300)
_FRAME_LIMITS: Final = (256, 512, 4096, 16384, 32768, 65536, 32768, 4096)
"""Around these, some access to the stack stops fitting its instruction."""
_GROUP_SIZES: Final = (20, 34, 66, 34, 66, 130, 270, 530)
_RARELY_ON: Final = {"padding": 13, "large-frames": 96, "side-exits": 96, "irreducible": 128, "tail-calls": 128}
_MOSTLY_ON: Final = {
    "temporaries": 240,
    "branches": 232,
    "loops": 208,
    "flags": 208,
    "early-clobber": 224,
    "slot-operands": 224,
}


class Request(NamedTuple):
    """What the caller of a strategy has fixed."""

    registers: int | None = None
    size: int | None = None
    features: frozenset[str] = ALL_FEATURES
    ops: frozenset[str] | None = None
    machine: Machine | None = None


def _swarm(draw: Draw, allowed: frozenset[str]) -> frozenset[str]:
    """Each feature is off in some cases, because features crowd each other out."""
    on = [name for name in FEATURES if draw() >= 256 - (_RARELY_ON.get(name) or _MOSTLY_ON.get(name, 170))]
    return allowed.intersection(on)


def _pressure(choice: int, registers: int, size: int) -> int:
    """Below, at, just past and far past the number of registers, as far as a program of this size can."""
    levels = (registers, registers + 1, registers - 1, registers + 2, registers // 2, 2 * registers, 3 * registers + 4)
    return max(1, min(levels[choice % len(levels)], size // 5 + 1))


def _most_arguments(machine: Machine, features: frozenset[str], palette: Palette) -> int:
    """Of any types. Without stack-arguments, they fit in the registers of the machine's convention."""
    if "stack-arguments" in features:
        return 19
    integers, vectors = len(machine.convention.integer_arguments), len(machine.convention.vector_arguments)
    return max(1, min(integers, vectors) if F64 in palette.types or V128 in palette.types else integers)


def _recipe(
    draw: Draw, request: Request, features: frozenset[str], palette: Palette, registers: list[int], most_parameters: int
) -> Recipe:
    size = _SIZES[draw() % len(_SIZES)]
    rarity, group_choice = draw(), draw()
    size = request.size or (size * 5 if rarity == 1 else size)
    if request.size is None and rarity % 2:  # or a large machine would seldom be filled
        size = max(size, 8 * max(registers))
    group: tuple[Type, int] | None = None
    locals = 0
    if "large-frames" in features:
        members = 1530 + 12 * group_choice if rarity > 253 else _GROUP_SIZES[group_choice % len(_GROUP_SIZES)]
        if rarity > 216 and (request.size is None or 3 * members < size):
            group = V128 if V128 in palette.types and group_choice & 8 else I64, members
            size += 0 if request.size else 2 * members
        elif rarity < 128:
            locals = _FRAME_LIMITS[rarity % len(_FRAME_LIMITS)] - 16 * (group_choice % 12)
    choice, favourite = draw(), palette.types[draw() % len(palette.types)]
    count = 1 + choice % 6
    if choice > 200:
        count = min(8 + choice % 12, 1 + size // 3)
    count = min(count, most_parameters)
    mixture = draw() << 8 | draw()
    others = [palette.types[mixture * (n + 3) // 7 % len(palette.types)] for n in range(count - 1)]
    others = [favourite if choice > 200 and mixture >> n % 16 & 3 else t for n, t in enumerate(others)]
    parameters = () if 196 < choice <= 200 else (I64, *others)
    level = draw()
    pressure = _pressure(level, registers[0], size), _pressure(level // 7, registers[1], size // 2)
    paddings = 1 + level % 3 if "pad" in palette.names else 0
    return Recipe(size, parameters, pressure, (0, 2, 4, 8)[draw() % 4], locals, group, paddings)


def decode_function(tape: bytes, request: Request) -> tuple[Function, Machine]:
    draw = endless(tape[:_HEADER_BYTES]).__next__
    shape = endless(tape[_HEADER_BYTES : _HEADER_BYTES + _SHAPE_BYTES])
    counts = register_count(draw), register_count(draw)
    registers = [request.registers or counts[0], request.registers or counts[draw() % 2]]
    machine = request.machine or decode_machine(draw, registers[0], registers[1])
    features = _swarm(draw, request.features)
    palette = palette_for(machine, features, request.ops)
    most_arguments = _most_arguments(machine, features, palette)
    recipe = _recipe(draw, request, features, palette, registers, most_arguments)
    if not {"switch", "andi.i32"} <= palette.names:
        features -= {"switch"}
    # A result of another type cannot carry the folded pool, which then needs a store or a call.
    results = (I64, I64, None, *palette.types) if palette.names & {"store.i64", "call"} else (I64,)
    # A tail call passes the folded pool too.
    writer = Writer(palette, results[draw() % len(results)], min(most_arguments - 1, 3 + recipe.size // 2))
    ordinary = recipe.size - (2 * recipe.group[1] if recipe.group else 0)
    blocks = 1 + ordinary // (6 + draw() % 14 + sum(recipe.pressure) // 4) if "branches" in features else 1
    skeleton = decode_skeleton(shape.__next__, blocks, features)
    records = endless(tape[_HEADER_BYTES + _SHAPE_BYTES :])
    function = Body(writer, skeleton, recipe, records).function(shape)
    if blocks > 2 and {"loops", "irreducible"} <= features and draw() > 127:
        # Numbers that say nothing of the flow: a use may come before its definition, and any branch may go backwards.
        function = function.with_blocks([0, *sorted(range(1, blocks), key=lambda _: draw())])
    return function, machine


def decode_case(tape: bytes, request: Request, *, run_inputs: bool = True) -> Case:
    """Without `run_inputs` the case gets one input, and the interpreter is not needed."""
    written, machine = decode_function(tape, request)
    seed = int.from_bytes(tape[_HEADER_BYTES - 2 : _HEADER_BYTES])
    if not run_inputs:
        return Case(written, machine, (candidate_input(written.parameter_types, seed, 0),))
    function = expand(written)
    inputs, outcomes = choose_inputs(function, seed)
    return Case(written, machine, tuple(inputs)).with_outcomes(function, outcomes)
