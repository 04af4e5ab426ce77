import hashlib
import struct
from functools import cache

import pytest

from regfuzz.allocator.ir.interpreter import interpret
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.compare.contestants import ALLOCATORS, build_with
from regfuzz.fuzz.emulation.emulator import thread_emulator
from regfuzz.fuzz.kernels import KERNELS
from regfuzz.fuzz.oracles.checker import check_allocation
from regfuzz.fuzz.oracles.emulation import run_input


@cache
def kernel_named(name):
    return KERNELS[name]()


@pytest.mark.parametrize("name", KERNELS)
def test_the_interpreter_gives_the_answer_which_was_not_there_before(name):
    kernel = kernel_named(name)
    assert kernel.answer_in(kernel.given.memory) != kernel.answer
    assert kernel.answer_in(interpret(kernel.function, kernel.given).memory) == kernel.answer


@pytest.mark.parametrize("registers", [4, 8, 32])
@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("name", KERNELS)
def test_the_machine_code_gives_the_answer(name, allocator, registers):
    def allocate(function, machine):
        allocation = ALLOCATORS[allocator](function, machine)
        check_allocation(function, machine, allocation)
        return allocation

    kernel = kernel_named(name)
    case = kernel.case(Machine.with_registers(registers))
    image, _ = build_with(allocate, case)
    with thread_emulator().loaded(image, case.machine) as emulator:
        run = run_input(emulator, image, case, kernel.given, case.outcomes[0])
    assert kernel.answer_in(run.memory) == kernel.answer


@pytest.mark.parametrize("message", [b"", bytes(range(55))])
def test_the_hashes_take_other_messages(message):
    sha256, keccak = KERNELS["sha256"](message), KERNELS["keccak"](message)
    words = struct.unpack_from("<8I", interpret(sha256.function, sha256.given).memory)
    assert struct.pack(">8I", *words) == hashlib.sha256(message).digest()
    assert interpret(keccak.function, keccak.given).memory[:32] == hashlib.sha3_256(message).digest()
