import pytest

from regfuzz.allocator.ir.types import F64, I32, I64, V128
from regfuzz.allocator.ir.world import call_result
from regfuzz.allocator.machine.convention import CONVENTIONS, Convention
from regfuzz.allocator.machine.description import Machine
from regfuzz.allocator.machine.locations import INCOMING, Q0
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.emulation.calls import ExpectedCall
from regfuzz.fuzz.emulation.emulator import Image, thread_emulator
from regfuzz.fuzz.emulation.layout import CALLEE_SYMBOLS
from regfuzz.fuzz.finding import Found

CALL = [ExpectedCall((), None)]
PUSH, POP = "str x30, [sp, #-16]!", "ldr x30, [sp], #16"


def run(text, arguments=None, machine=None, **options):
    image = Image(assemble(text.split("; "), CALLEE_SYMBOLS))
    with thread_emulator().loaded(image, machine or Machine()) as emulator:
        return emulator.run(arguments or {}, limit=1000, **options)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("callee-saved-clobbered", "mov x19, #1; ret"),
        ("callee-saved-clobbered", "mov x29, #1; ret"),
        ("callee-saved-clobbered", "fmov d15, x0; ret"),
        ("sp-not-restored", "sub sp, sp, #16; ret"),
        ("sp-misaligned", "sub sp, sp, #8; str x0, [sp]; add sp, sp, #8; ret"),
        ("sp-misaligned", "str x0, [sp, #-8]!; ldr x0, [sp], #8; ret"),
        ("sp-misaligned", f"{PUSH}; sub sp, sp, #8; bl ext0; add sp, sp, #8; {POP}; ret"),
        ("below-sp", "str x0, [sp, #-8]; ret"),
        ("below-sp", "mov x1, #-4096; str xzr, [sp, x1]; ldr x0, [sp, x1]; ret"),
        ("below-sp", "mov x1, #-8; ldr x0, [sp, x1]; ret"),
        ("below-sp", "sub sp, sp, #16; mov x1, sp; add sp, sp, #16; ldr x0, [x1]; ret"),
        ("caller-frame-access", "ldr x0, [sp]; ret"),
        ("caller-frame-access", "sub sp, sp, #16; str q0, [sp, #8]; add sp, sp, #16; ret"),
        ("reserved-written", "mov x1, x18; mov x18, #0; mov x18, x1; ret"),
        ("reserved-written", "stp x0, x18, [sp, #-16]!; ldp x0, x18, [sp], #16; ret"),
        ("fault", "ldr x0, [x5]; ret"),
        ("fault", "br x5"),
        ("fault", "nop"),
        ("fault", "brk #1"),
        ("endless-loop", ".again:; b .again"),
    ],
)
def test_each_breach_is_its_own_kind(kind, text):
    with pytest.raises(Found) as raised:
        run(text, calls=CALL)
    assert raised.value.finding.kind == kind
    assert run("mov x0, #7; ret").register(0) == 7


@pytest.mark.parametrize(
    "text",
    [
        "mov v8.d[1], x0; ret",
        "cmp x18, #1; ret",
        "sub sp, sp, #8; add sp, sp, #8; ret",
        "stp x29, x30, [sp, #-32]!; mov x29, sp; str x0, [x29, #16]; ldp x29, x30, [sp], #32; ret",
        "b .over; mov x18, #0; .over:; ret",
        "b ext1",
        "mov x1, #-8192; str wzr, [sp, x1]; ret",
    ],
)
def test_legal_code_raises_no_alarm(text):
    assert run(text, calls=CALL).returned


def test_the_red_zone_belongs_to_the_machine():
    machine = Machine(convention=Convention(red_zone=128))
    assert run("str x0, [sp, #-128]; ret", machine=machine).returned
    with pytest.raises(Found, match="below-sp"):
        run("str x0, [sp, #-136]; ret", machine=machine)


def test_incoming_stack_arguments_may_be_written():
    assert run("ldr x0, [sp]; str xzr, [sp]; ret", {INCOMING: (I64, 5)}).register(0) == 5


def test_an_i32_argument_has_junk_above_it():
    bits = run("ret", {0: (I32, 5)}).register(0)
    assert bits % 2**32 == 5
    assert bits >> 32


def test_new_code_replaces_the_old():
    assert [run(f"mov x0, #{number}; ret").register(0) for number in range(5)] == list(range(5))


@pytest.mark.parametrize("name", CONVENTIONS)
def test_a_callee_destroys_all_that_it_may(name):
    convention = CONVENTIONS[name]
    machine = Machine(convention=convention)
    before = run("ret", machine=machine)
    for register in [*range(16), *range(19, 30), *range(Q0, Q0 + 32)]:
        name = f"x{register}" if register < Q0 else f"q{register - Q0}"
        copy = f"mov x0, {name}" if register < Q0 else f"mov v0.16b, v{register - Q0}.16b"
        restore = "" if register in (0, Q0) else f"ldr {name}, [sp]; "
        text = f"{PUSH}; str {name}, [sp, #-16]!; bl ext0; {copy}; {restore}add sp, sp, #16; {POP}; ret"
        changed = run(text, machine=machine, calls=CALL).register(register & Q0) ^ before.register(register)
        assert bool(changed % 2**64) == bool(convention.call_clobbers >> register & 1)
        if register >= Q0:
            assert bool(changed >> 64) == bool((convention.call_clobbers | convention.call_truncates) >> register & 1)


@pytest.mark.parametrize("register", ["x16", "x17"])
def test_a_callee_destroys_the_veneer_registers(register):
    assert run(f"{PUSH}; mov {register}, #5; bl ext0; mov x0, {register}; {POP}; ret", calls=CALL).register(0) != 5


def test_calls_are_seen_with_their_stack_arguments():
    types = (*[I64] * 8, F64, I32, V128)
    text = f"{PUSH}; str x3, [sp, #-16]!; bl ext5; add sp, sp, #16; {POP}; ret"
    arguments = {**{n: (I64, n) for n in range(8)}, Q0: (F64, 9), Q0 + 1: (V128, 2**100)}
    result = run(text, arguments, calls=[ExpectedCall(types, I64)])
    assert result.calls == [(5, (*range(8), 9, 3, 2**100))]
    assert result.register(0) == call_result(0, I64)


def test_a_call_too_many_ends_the_run():
    result = run(f"{PUSH}; bl ext2; {POP}; ret")
    assert not result.returned
    assert result.calls == [(2, ())]
