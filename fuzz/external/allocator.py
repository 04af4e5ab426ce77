"""`--allocator-command`"""

from functools import partial

from regfuzz.allocator.allocation import Allocation
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.external.programs import read_support, request_for
from regfuzz.fuzz.external.session import Session
from regfuzz.fuzz.own.allocations import read_allocation
from regfuzz.fuzz.own.support import Support
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.allocator import AllocationTarget
from regfuzz.strategies.programs.case import Case


class AllocatorCommand(AllocationTarget):
    def __init__(self, command: str, machine: Machine | None = None) -> None:
        self.name = command
        self._session = Session("allocator", command, partial(read_support, machine=machine))

    def support(self, options: Options) -> Support:
        return self._session.declaration(options.timeout)

    def allocate(self, case: Case, options: Options) -> Allocation:
        return read_allocation(self._session.ask(request_for(case), options.timeout), case.function)
