"""The checker's own liveness. It only ever discards facts, so a mistake here could not make a wrong allocation pass."""

from regfuzz.allocator.ir.function import Function, Value


class Liveness:
    """Worked out for each value when it is first asked about."""

    def __init__(self, function: Function) -> None:
        self._predecessors: list[list[int]] = [[] for _ in function.blocks]
        self._home: dict[Value, int] = {}
        self._last_uses: dict[Value, dict[int, int]] = {}
        """By value and block, the index of the instruction."""
        self._live_out: dict[Value, set[int]] = {}
        for number, block in enumerate(function.blocks):
            self._home.update(dict.fromkeys(block.parameters, number))
            for index, (_, results, operands, _, edges) in enumerate(block.instructions):
                self._home.update(dict.fromkeys(results, number))
                for value in (*operands, *(argument for edge in edges for argument in edge.arguments)):
                    self._last_uses.setdefault(value, {})[number] = index
                for edge in edges:
                    self._predecessors[edge.target].append(number)

    def is_needed(self, value: Value, block: int, index: int) -> bool:
        """Whether the instruction at `index`, or one after it, may use a value that is already defined."""
        uses = self._last_uses.get(value, {})
        if value not in self._live_out:
            live_out = self._live_out[value] = set()
            waiting = list(uses)
            while waiting:
                if (number := waiting.pop()) != self._home[value]:
                    earlier = set(self._predecessors[number]) - live_out
                    live_out |= earlier
                    waiting += earlier
        return uses.get(block, -1) >= index or block in self._live_out[value]
