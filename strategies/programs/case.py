"""A function, with all else that is needed to judge a back end on it."""

from dataclasses import dataclass
from functools import cached_property

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.interpreter import Input, Outcome, interpret
from regfuzz.allocator.ir.repetition import expand
from regfuzz.allocator.machine.description import Machine


@dataclass(frozen=True)
class Case:
    written: Function
    """The function as it is stored, which may hold `spread` and `gather`."""
    machine: Machine
    inputs: tuple[Input, ...]
    settings: tuple[str, ...] = ()
    """Words that mean something to the target alone, such as a compiler's options."""

    @cached_property
    def function(self) -> Function:
        """The function as targets see it."""
        return expand(self.written)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """What each input must give."""
        return [interpret(self.function, given) for given in self.inputs]

    def with_outcomes(self, function: Function, outcomes: list[Outcome]) -> "Case":
        """Fill the caches, for a caller that has done their work already."""
        vars(self).update(function=function, outcomes=outcomes)
        return self
