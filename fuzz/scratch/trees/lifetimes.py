"""The lifetime check: on every path, each read of a scratch register sees its own handle's value.

The state is SP's offset and, for each register and each saved copy on the stack, the set of instructions that may
have written its value; paths meet by union. A `save` or `restore` only copies such a set. Each access is made on
behalf of someone: the register's owner, if the instruction's step borrowed it or names it, and otherwise nobody.
The tree's own registers belong to the caller unless borrowed. A read is right if all its writers acted for its owner.
"""

from typing import NamedTuple

from regfuzz.allocator.machine.locations import Q0, Location, location_name, parse_location
from regfuzz.fuzz.emulation.decoding import SP, Decoded
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.trees.code import STATE_REGISTERS, Code, Owner, place_of

_ENTRY = -1
_FROM_ENTRY = frozenset({_ENTRY})
_CALLER = "the caller"

_Party = Owner | str | None
_Writers = dict[int | tuple[int | None], frozenset[int]]
"""By register, or by the (offset,) of a saved copy. What is absent holds what it did on entry."""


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


def check_lifetimes(code: Code) -> None:
    """Raise `Found` for the first wrong read, or else for the first write to someone else's register."""
    if code.instructions:
        _Check(code).run()


class _Check:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._tracked = code.scratch | STATE_REGISTERS
        self._reads: dict[int, list[tuple[Location, frozenset[int]]]] = {}
        """For each instruction that can be reached, what it reads and who may have written that."""

    def run(self) -> None:
        self._solve()
        reached = sorted(self._reads)
        for index in reached:
            for register, writers in self._reads[index]:
                self._check_read(index, register, writers)
        for index in reached:
            decoded, _, _, transfer = self._code.instructions[index]
            for register in sorted(decoded.writes & self._tracked) if decoded and not transfer else ():
                if self._party(index, register) is None:
                    raise self._trespass(index, register, "writes")

    def _solve(self) -> None:
        code = self._code
        successors = [code.successors(index) for index in range(len(code.instructions))]
        joins = {0} | {each for index, following in enumerate(successors) for each in following if each != index + 1}
        states = {0: _State(0, {})}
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
            writers[copy] = writers.get(source, _FROM_ENTRY)
        else:
            reads = STATE_REGISTERS if decoded.mnemonic == "ret" else values_read(decoded) & self._tracked
            self._reads[index] = [(register, writers.get(register, _FROM_ENTRY)) for register in sorted(reads)]
            for register in decoded.writes:
                writers[register] = frozenset({index})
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
        for key in known.writers.keys() | arriving.writers.keys():
            before, more = known.writers.get(key, _FROM_ENTRY), arriving.writers.get(key, _FROM_ENTRY)
            if not more <= before:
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

    def _party(self, index: int, register: Location) -> _Party:
        """On whose behalf the instruction accesses the register."""
        if index == _ENTRY:
            return _CALLER if register in STATE_REGISTERS else None
        _, owners, number, _ = self._code.instructions[index]
        step = self._code.steps.get(number)
        owner = owners.get(register)
        if owner is not None:
            return owner if step is None or owner.step == number or owner.borrowed.name in step.operands else None
        named = step is None or location_name(register) in step.operands
        return _CALLER if named and register in STATE_REGISTERS else None

    def _check_read(self, index: int, register: Location, writers: frozenset[int]) -> None:
        code = self._code
        reader = self._party(index, register)
        if reader is None:
            raise self._trespass(index, register, "reads")
        for writer in sorted(writers, reverse=True):
            author = self._party(writer, register)
            if author is reader:
                continue
            read = f"{code.describe(index)} reads {location_name(register)} for {reader}"
            role = reader.role if isinstance(reader, Owner) else reader
            if writer == _ENTRY:
                raise Found("scratch-unset", f"{read}, but on some path nothing has written it", role)
            if author is None:
                message = f"{read}, but {code.describe(writer)} has overwritten it without borrowing it"
                raise self._trespass(writer, register, "writes", message)
            message = f"{read}, but on some path it holds the value of {author}, from {code.describe(writer)}"
            own = (each for each, it in enumerate(code.instructions) if it.decoded and register in it.decoded.writes)
            if reader is not _CALLER and not any(self._party(each, register) is reader for each in own):
                raise Found("scratch-unset", message, role)
            raise Found("scratch-clobbered", message, "by another owner")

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
