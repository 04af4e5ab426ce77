"""What a kernel is."""

from typing import NamedTuple

from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.interpreter import Input
from regfuzz.allocator.machine.description import Machine
from regfuzz.strategies.programs.case import Case


class Kernel(NamedTuple):
    function: Function
    given: Input
    answer_offset: int
    answer: bytes
    """What the function must leave in the buffer. It is published, or comes from the standard library."""

    def case(self, machine: Machine) -> Case:
        return Case(self.function, machine, (self.given,))

    def answer_in(self, memory: bytes) -> bytes:
        return memory[self.answer_offset : self.answer_offset + len(self.answer)]
