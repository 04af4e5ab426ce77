"""A program, its allocation and its assembly in three columns."""

from itertools import zip_longest

from regfuzz.allocator.aarch64.listing import Listing
from regfuzz.allocator.aarch64.lowering import edits_mark, instruction_mark
from regfuzz.allocator.allocation import Allocation, Placement
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.printer import format_instruction, format_label
from regfuzz.allocator.machine.locations import location_name
from regfuzz.fuzz.oracles.checker.story import format_edit

_WIDEST_COLUMN = 48


def _locations(placement: Placement) -> str:
    results, operands, temporaries = (
        ", ".join(map(location_name, group)) for group in (placement.results, placement.operands, placement.temporaries)
    )
    return f"{results} = " * bool(results) + operands + f" using {temporaries}" * bool(temporaries)


def _sections(listing: Listing) -> dict[str, list[str]]:
    """The lines after each mark. The prologue is under "", and the code after the last block under "stubs"."""
    sections: dict[str, list[str]] = {"": []}
    current = sections[""]
    for line in listing:
        if line.startswith((".edits", ".instruction")):
            current = sections[line] = []
        elif line.startswith((".edge", ".exit")):
            current = sections.setdefault("stubs", [])
            current.append(line)
        elif not line.startswith(".block"):
            current.append(line)
    return sections


def side_by_side(function: Function, allocation: Allocation, marked: Listing) -> list[str]:
    """With an empty listing, the third column is left out."""
    code = _sections(marked)
    rows = [("program", "allocation", "assembly" * bool(marked))]

    def add(program: list[str], decisions: list[str], section: str) -> None:
        rows.extend(zip_longest(program, decisions, code.get(section, []), fillvalue=""))

    add([], [], "")
    for number, (block, placements) in enumerate(zip(function.blocks, allocation.blocks, strict=True)):
        rows.append((format_label(function, number), "", f".block{number}:" * bool(marked)))
        for index, (instruction, placement) in enumerate(zip(block.instructions, placements, strict=True)):
            add([], [format_edit(function, edit) for edit in placement.before], edits_mark(number, index))
            on_edges = [
                f"to {function.block_name(edge.target)}: {format_edit(function, edit)}"
                for edge, edits in zip(instruction.edges, placement.edges, strict=True)
                for edit in edits
            ]
            text = f"  {format_instruction(function, instruction)}"
            add([text], [_locations(placement), *on_edges], instruction_mark(number, index))
    add([], [], "stubs")
    first, second = (max(len(row[n]) for row in rows if len(row[n]) <= _WIDEST_COLUMN) for n in (0, 1))
    return [f"{a:{first}} | {b:{second}} | {c}".rstrip(" |") for a, b, c in rows]
