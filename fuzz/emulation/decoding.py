"""What one machine instruction does to registers and memory.

Capstone gives the text. Its own read and write sets are wrong for aliases (`cmp` is said to write, `lsl` to
read its destination), so ours come from the text, and tests/fuzz/emulation checks them against Unicorn.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

import capstone

from regfuzz.allocator.machine.locations import LINK_REGISTER, Q0, Location

SP: Location = 31

_LOCATIONS = {
    **{f"{view}{number}": number for view in "xw" for number in range(31)},
    **{f"{view}{number}": Q0 + number for view in "qvdshbz" for number in range(32)},
    "sp": SP,
    "wsp": SP,
    "fp": 29,
    "lr": 30,
}
_REGISTER = re.compile(r"(?<![\w.#])(?:[xwqvdshbz](?:\d\d?|zr)|w?sp|fp|lr)\b")
_ADDRESS = re.compile(r"\[(x\d+|sp|fp|lr)(?:, (?:#(-?\w+)|([^\]]*)))?[^\]]*\](!|, #?(-?\w+))?")
_SP_STEP = re.compile(r"sp, sp, #(\w+)(, lsl #12)?")

_DIRECT_BRANCH = re.compile(r"bl?|bc?\.\w+|[ct]bn?z")
_NO_DESTINATION = re.compile(
    r"f?c?cmpe?|c?cmn|tst|[ct]bn?z|bl?r\w*|ret\w*|msr|sys|[di]c|at|tlbi|prfu?m|setf\d+|rmif|st(?!l?x[rp])\w*"
)
_SECOND_IS_DESTINATION = re.compile(r"swp\w*|ld(add|clr|eor|set|[su]max|[su]min)\w*")
_READS_DESTINATION = re.compile(
    r"movk|bf(i|c|m|xil|dot|mlal[bt]|mmla|cvtn2)|bsl|bi[tf]|tbx|s[lr]i|[su]r?sra|[su]aba(l2?)?|[su]adalp|suqadd|usqadd"
    r"|(f|fc|s|u|us|sqd|sqrd)?m?ml[as](l2?|h)?|[su]+dot|\w*(xtu?n|shru?n|hn|cvtx?n)2|aes[de]|sha(1[cpm]|1su.|256.*|512.*)"
    r"|sm3(partw|tt).*|sm4e|cas\w*|x?pac[id]\w*|aut[id]\w*"
)


class Decoded(NamedTuple):
    mnemonic: str
    text: str
    mentions: frozenset[Location]
    """Every register among the operands."""
    writes: frozenset[Location]
    base: Location | None
    """The base register, if it accesses memory."""
    displacement: int | None
    """The offset of the access from the base; None if it is in a register."""
    step: int | None
    """The constant that it adds to its base register, or to sp; None if it adds no constant."""
    reads: frozenset[Location]
    """The registers whose earlier values matter, such as a destination of which a part is kept."""
    target: int | None
    """The distance in bytes to where a direct branch goes."""


@cache
def _capstone() -> capstone.Cs:
    return capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)


def _signed(number: str) -> int:
    """Capstone prints some negative numbers as unsigned."""
    return (int(number, 0) + 2**63) % 2**64 - 2**63


def _locations(names: list[str]) -> frozenset[Location]:
    return frozenset([_LOCATIONS[name] for name in names if name in _LOCATIONS])


def _destinations_and_sources(mnemonic: str, operands: str, in_address: int | None) -> tuple[list[str], list[str]]:
    """`in_address` is where the address starts among the operands, if there is one."""
    names = _REGISTER.findall(operands)
    if _NO_DESTINATION.fullmatch(mnemonic):
        return [], names
    if _SECOND_IS_DESTINATION.fullmatch(mnemonic):
        return names[1:2], names[:1] + names[2:]
    count = 2 if mnemonic.startswith("casp") else 1
    if in_address is not None and mnemonic.startswith("ld"):
        count = len(_REGISTER.findall(operands, 0, in_address))
    one_lane = "}[" in operands or operands.partition(",")[0].endswith("]")
    with_vector_immediate = mnemonic in ("orr", "bic") and operands[0] == "v" and len(names) == 1
    keeps_part = one_lane or with_vector_immediate or _READS_DESTINATION.fullmatch(mnemonic)
    return names[:count], names if keeps_part else names[count:]


@lru_cache(maxsize=50_000)
def decode(word: int) -> Decoded | None:
    """None if the word is no instruction."""
    instruction = next(_capstone().disasm_lite(word.to_bytes(4, "little"), 0), None)
    if instruction is None:
        return None
    _, _, mnemonic, operands = instruction
    address = _ADDRESS.search(operands)
    destinations, sources = _destinations_and_sources(mnemonic, operands, address.start() if address else None)
    mentions = _locations(destinations + sources)
    base = displacement = step = target = None
    if address:
        base_name, offset, index, writeback, increment = address.groups()
        base = _LOCATIONS[base_name]
        displacement = None if index else _signed(offset or "0")
        if writeback:
            destinations.append(base_name)
            step = displacement if writeback == "!" else _signed(increment) if "#" in writeback else None
    elif mnemonic in ("add", "sub") and (constant := _SP_STEP.fullmatch(operands)):
        step = int(constant[1], 0) * (4096 if constant[2] else 1) * (-1 if mnemonic == "sub" else 1)
    elif _DIRECT_BRANCH.fullmatch(mnemonic):
        target = _signed(operands.rpartition("#")[2])
    writes, reads = _locations(destinations), _locations(sources)
    if mnemonic == "bl" or mnemonic.startswith("blr"):
        writes |= {LINK_REGISTER}
    elif mnemonic.startswith("ret") and not operands:
        reads |= {LINK_REGISTER}
    text = f"{mnemonic} {operands}".strip()
    return Decoded(mnemonic, text, mentions, writes, base, displacement, step, reads, target)
