"""The lifetime check: on every path, each read of a scratch register sees its own handle's value.

The state is SP's offset and, for each register and each saved copy on the stack, the set of instructions that may
have written its value; paths meet by union. A `save` or `restore` only copies such a set. Each access is made on
behalf of someone: the register's owner, if the instruction's step borrowed it or names it, and otherwise nobody.
The tree's own registers belong to the caller unless borrowed. A read is right if all its writers acted for its owner.
"""

from typing import NamedTuple

from regfuzz.allocator.call_trees.macros import Macros
from regfuzz.allocator.machine.locations import Q0, Location, location_name, parse_location
from regfuzz.fuzz.emulation.decoding import SP, Decoded
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.trees.code import STATE_REGISTERS, Code, Owner, place_of

_ENTRY = -1
_CALLER = "the caller"

_Party = Owner | str | None
_Writes = frozenset[tuple[int, Location]]
"""Where a value may have come from: the instruction, and the register that it wrote."""
_Place = Location | tuple[int | None]
"""A register, or the (offset,) of a saved copy."""
_Writers = dict[_Place, _Writes]

_ON_ENTRY: _Writers = {register: frozenset({(_ENTRY, register)}) for register in range(2 * Q0)}
_NEVER_SAVED = _ON_ENTRY[SP]


class _State(NamedTuple):
    sp: int | None
    """None once it has been set from a register."""
    writers: _Writers


def values_read(decoded: Decoded) -> frozenset[Location]:
    """Its reads, less those of code that builds a fresh value: filling one lane, or `eor v1, v1, v1`."""
    if not decoded.reads & decoded.writes:
        return decoded.reads
    operands = decoded.text.partition(" ")[2].split(", ")
    if decoded.mnemonic in ("eor", "sub") and len(operands) == 3 and operands[1] == operands[2]:
        return frozenset()
    if (operands[0].endswith("]") or "}[" in decoded.text) and len(decoded.reads) > 1:
        return frozenset(each for each in decoded.reads if each < Q0 or each not in decoded.writes)
    return decoded.reads


def check_lifetimes(code: Code, macros: Macros | None = None) -> None:
    """Raise `Found` for the first wrong value that an owner reads, or else for an access to someone else's register.

    Given `macros`, a macro may not write an operand that it only reads. It might write one and put it back, so
    that is for explaining code that is known to be wrong.
    """
    if code.instructions:
        _Check(code, macros or {}).run()


class _Check:
    def __init__(self, code: Code, macros: Macros) -> None:
        self._code = code
        self._macros = macros
        self._tracked = code.scratch | STATE_REGISTERS
        self._reads: dict[int, list[tuple[Location, _Writes]]] = {}
        """For each instruction that can be reached, what it reads and who may have written that."""

    def run(self) -> None:
        self._solve()
        reached = sorted(self._reads)
        for index in reached:
            for register, writes in self._reads[index]:
                if reader := self._party(index, register):
                    self._check_read(index, register, reader, writes)
        for index in reached:
            decoded, _, _, transfer = self._code.instructions[index]
            accesses = [(register, "reads") for register, _ in self._reads[index]]
            if decoded and not transfer:
                accesses += [(register, "writes") for register in decoded.writes if register in self._tracked]
            for register, verb in accesses:
                if self._party(index, register, writing=verb == "writes") is None:
                    raise self._trespass(index, register, verb)

    def _solve(self) -> None:
        code = self._code
        successors = [code.successors(index) for index in range(len(code.instructions))]
        joins = {0} | {each for index, following in enumerate(successors) for each in following if each != index + 1}
        states = {0: _State(0, {register: _ON_ENTRY[register] for register in self._tracked})}
        pending = {0}
        while pending:
            index = min(pending)
            pending.remove(index)
            sp, writers = states[index].sp, dict(states[index].writers)
            while True:
                sp = self._transfer(index, sp, writers)
                for following in successors[index]:
                    if following in joins and self._merge(states, following, _State(sp, writers), index):
                        pending.add(following)
                if index + 1 in joins or index + 1 not in successors[index]:
                    break
                index += 1

    def _transfer(self, index: int, sp: int | None, writers: _Writers) -> int | None:
        decoded, _, _, transfer = self._code.instructions[index]
        self._reads[index] = []
        if decoded is None:
            return sp
        if transfer:
            register = parse_location(transfer.register)
            slot = (None if sp is None or decoded.displacement is None else sp + decoded.displacement,)
            source, copy = (register, slot) if transfer.action == "save" else (slot, register)
            writers[copy] = writers.get(source, _NEVER_SAVED)
        else:
            reads = STATE_REGISTERS if decoded.mnemonic == "ret" else values_read(decoded) & self._tracked
            self._reads[index] = [(register, writers[register]) for register in sorted(reads)]
            for register in decoded.writes:
                writers[register] = frozenset({(index, register)})
        if SP in decoded.writes:
            return None if sp is None or decoded.step is None else sp + decoded.step
        if decoded.mnemonic == "ret" and sp:
            raise self._unbalanced(f"{self._code.describe(index)} returns with SP off by {sp} bytes")
        return sp

    def _merge(self, states: dict[int, _State], index: int, arriving: _State, source: int) -> bool:
        """Whether the state at `index` grew."""
        known = states.get(index)
        if known is None:
            states[index] = _State(arriving.sp, dict(arriving.writers))
            return True
        if known.sp is not None and arriving.sp is not None and known.sp != arriving.sp:
            raise self._unbalanced(
                f"SP is at {arriving.sp:+} after {self._code.describe(source)}, "
                f"but at {known.sp:+} on another way to {4 * index:+#x}"
            )
        grew = False
        for key, more in arriving.writers.items():
            before = known.writers.get(key, frozenset())
            if more is not before and not more <= before:
                known.writers[key] = before | more
                grew = True
        return grew

    def _unbalanced(self, message: str) -> Found:
        code = self._code
        for index, (_, _, _, transfer) in enumerate(code.instructions):
            if transfer and transfer.action == "save":
                register = parse_location(transfer.register)
                earlier = (each.owners[register] for each in code.instructions[index::-1] if register in each.owners)
                later = (each.owners[register] for each in code.instructions[index:] if register in each.owners)
                owner = _CALLER if register in STATE_REGISTERS else next(earlier, "its owner")
                taker = next(later, owner)
                message += f": {code.describe(index)} saves {transfer.register} for {owner}"
                message += f", so that {taker} can have it" if taker is not owner else ""
                break
        return Found("unbalanced-save", message)

    def _party(self, index: int, register: Location, *, writing: bool = False) -> _Party:
        """On whose behalf the instruction accesses the register."""
        if index == _ENTRY:
            return _CALLER if register in STATE_REGISTERS else None
        _, owners, number, _ = self._code.instructions[index]
        step = self._code.steps.get(number)
        names = step.operands if step else ()
        if writing and step and step.op in self._macros:
            kinds = self._macros[step.op].operands
            names = tuple(name for kind, name in zip(kinds, names, strict=True) if kind.writes or not kind.reads)
        owner = owners.get(register)
        if owner is not None:
            return owner if step is None or owner.step == number or owner.borrowed.name in names else None
        return _CALLER if register in STATE_REGISTERS and (step is None or location_name(register) in names) else None

    def _check_read(self, index: int, register: Location, reader: Owner | str, writes: _Writes) -> None:
        wrong = [
            (at, origin)
            for at, origin in writes
            if origin != register or self._party(at, origin, writing=True) is not reader
        ]
        if not wrong:
            return
        code = self._code
        writer, origin = min(wrong)
        author = self._party(writer, origin, writing=True)
        read = f"{code.describe(index)} reads {location_name(register)} for {reader}"
        value = f"the value of {author}, from {'the entry' if writer == _ENTRY else code.describe(writer)}"
        if origin != register:
            value = (
                "nothing that was saved" if origin == SP else f"what was saved from {location_name(origin)}: {value}"
            )
            raise Found("scratch-clobbered", f"{read}, but on some path it is restored with {value}", "by a restore")
        if author is None and writer != _ENTRY:
            message = f"{read}, but {code.describe(writer)} has overwritten it without borrowing it"
            raise self._trespass(writer, register, "writes", message)
        owners = list(code.owners.values())
        if isinstance(reader, Owner) and (not isinstance(author, Owner) or owners.index(author) < owners.index(reader)):
            left = f", and it still holds {value}" if author else ""
            raise Found("scratch-unset", f"{read}, but on some path its owner has not written it{left}", reader.role)
        raise Found("scratch-clobbered", f"{read}, but on some path it holds {value}", "by another owner")

    def _trespass(self, index: int, register: Location, verb: str, message: str = "") -> Found:
        """An access on nobody's behalf: through a name that outlived its borrow, or one that was never borrowed."""
        code = self._code
        _, owners, number, _ = code.instructions[index]
        holder = owners.get(register, _CALLER if register in STATE_REGISTERS else "the pool")
        message = message or f"{code.describe(index)} {verb} {location_name(register)}, which belongs to {holder}"
        names = code.steps[number].operands if number in code.steps else ()
        for owner in reversed(code.owners.values()):
            related = owner.register == register and (owner.step == number or owner.borrowed.name in names)
            if related and owner.returned and owner.returned.offset <= 4 * index:
                message += f"; {owner} returned it at {place_of(owner.returned)}"
                return Found("use-after-release", message, owner.role)
        return Found("unborrowed-register", message, code.op_at(index))
