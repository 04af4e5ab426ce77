"""Turns a colouring into steps: registers for the operands, reloads, and the copies that constraints need."""

from regfuzz.allocator.common.plan import HOME, Plan, Step, Transfer
from regfuzz.allocator.common.shapes import PLAIN
from regfuzz.allocator.graph_coloring.sites import Site
from regfuzz.allocator.ir.function import Value
from regfuzz.allocator.machine.locations import INCOMING, Location, mask_of


class Rewriter:
    """A spilled value is not reloaded while a register still happens to hold it, within a block."""

    def __init__(self, plan: Plan, registers: list[Location]) -> None:
        """`registers` is by node, with HOME for a value that is spilled."""
        self._plan, self._registers = plan, registers
        self._leftovers: dict[Location, Value] = {}

    def block(self, sites: list[Site]) -> list[Step]:
        self._leftovers = {}
        return [self._plain(site) if site.shape is PLAIN else self._general(site) for site in sites]

    def _source(self, value: Value) -> Location:
        if self._registers[value] != HOME:
            return self._registers[value]
        for register, held in self._leftovers.items():
            if held == value:
                return register
        return HOME

    def _plain(self, site: Site) -> Step:
        """The common case, done faster."""
        defined, used, stand_ins = site.instruction.results, site.instruction.operands, site.stand_ins
        registers, leftovers = self._registers, self._leftovers
        before: list[Transfer] = []
        operands, results = [], []
        for value in used:
            if value not in stand_ins:
                operands.append(registers[value])
            elif value in leftovers.values():
                return self._general(site)
            else:
                operands.append(registers[stand_ins[value]])
                if (reload := (operands[-1], HOME, value)) not in before:
                    before.append(reload)
        for register, _, value in before:
            leftovers[register] = value
            if value not in self._plan.constants:
                self._plan.spilled.add(value)
        for value in defined:
            results.append(registers[stand_ins.get(value, value)])
            if value in stand_ins:
                leftovers[results[0]] = value
            else:
                leftovers.pop(results[0], None)
        return Step(before, 0, operands, results, [], [])

    def _general(self, site: Site) -> Step:
        defined, used, stand_ins = site.instruction.results, site.instruction.operands, site.stand_ins
        shape, reading = site.shape, site.reading
        registers, leftovers, plan = self._registers, self._leftovers, self._plan
        results = [shape.fixed_results.get(n, registers[stand_ins.get(v, v)]) for n, v in enumerate(defined)]
        temporaries = [registers[node] for node in site.temporaries]
        tied = {used[operand]: results[number] for number, operand in shape.tied.items()}
        written_early = [*temporaries, *[results[number] for number in shape.early], *shape.fixed_operands.values()]
        written_early += [registers[stand_ins[value]] for value in used if value in stand_ins]
        operands = []
        filled: dict[Location, Transfer] = {}
        for number, value in enumerate(used):
            location = source = self._source(value)
            if number in shape.fixed_operands:
                location = shape.fixed_operands[number]
            elif value in tied:
                location = tied[value]
            elif registers[value] == HOME and (source == HOME or source in written_early):
                location = registers[stand_ins.get(value, value)]
            operands.append(location)
            if location != source:
                filled[location] = location, source, value
            if location == HOME or (source == HOME and value not in plan.constants):
                plan.spilled.add(value)
        keep = 0
        if len(filled) > 1 or shape.fixed_operands:  # else the resolver has no use for a free register
            needed = [*operands, *leftovers, *[registers[node] for node in reading]]
            keep = mask_of([location for location in needed if 0 <= location < INCOMING])

        for location, _, value in filled.values():
            leftovers.pop(location, None)
            if location == registers[stand_ins.get(value, value)] != registers[value]:
                leftovers[location] = value
        if shape.destroyed:
            leftovers.clear()
        for register in temporaries:
            leftovers.pop(register, None)
        after: list[Transfer] = []
        for value, register in zip(defined, results, strict=True):
            leftovers.pop(register, None)
            if value in stand_ins:
                leftovers[register] = value
            elif registers[value] not in (register, HOME):
                after.append((registers[value], register, value))
        return Step(list(filled.values()), keep, operands, results, temporaries, after)
