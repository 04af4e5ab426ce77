import contextlib
import subprocess

import pytest

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.compilers.loading import elf
from regfuzz.fuzz.compilers.loading.relocations import RELOCATIONS
from regfuzz.fuzz.compilers.spills import has_spills
from regfuzz.fuzz.compilers.verdicts import judge
from regfuzz.fuzz.emulation.layout import CODE
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.targets.compilers import command_target

EVERY_RELOCATION = """
.global subject0, near, datum
subject0: ldr x0, datum; adr x0, datum + 3; adrp x0, datum + 0x5000; adrp x0, :pg_hi21_nc:datum
  add x0, x0, :lo12:datum + 1; ldrb w0, [x0, :lo12:datum + 1]; ldrh w0, [x0, :lo12:datum + 2]
  ldr w0, [x0, :lo12:datum + 4]; ldr x0, [x0, :lo12:datum + 8]; ldr q0, [x0, :lo12:datum + 16]
  movz x0, :abs_g0:small; movk x0, :abs_g0_nc:datum; movz x0, :abs_g1:datum; movk x0, :abs_g1_nc:datum
  movz x0, :abs_g2:datum; movk x0, :abs_g2_nc:datum; movk x0, :abs_g3:datum
  tbz x0, 3, near; cbz x0, near; b.eq near; b near; bl near
  .quad datum + 5; .word datum; .quad datum - .; .word datum - .
.section .text.other, "ax"; .balign 16
near: adrp x0, subject0 - 0x3000; b subject0; tbz x0, 1, subject0; .word subject0 - .; .skip 0x1230
datum: .quad 1, 2, 3, 4
.global small; .set small, 0x1234
"""


@pytest.fixture
def assembled(tmp_path, need):
    need("aarch64-linux-gnu-as")

    def assemble(text, *flags):
        subprocess.run(
            ["aarch64-linux-gnu-as", *flags, "-o", tmp_path / "a.o"], input=text + "\n", text=True, check=True
        )
        return (tmp_path / "a.o").read_bytes()

    return assemble


def test_it_links_like_gnu_ld(assembled, tmp_path):
    ours = elf.LinkedObject(assembled(EVERY_RELOCATION)).code
    script = tmp_path / "link.ld"
    script.write_text(f"SECTIONS {{ . = {CODE}; .text : {{ *(.text) *(.text.other) }} =0 }}")
    subprocess.run(["aarch64-linux-gnu-ld", "-T", script, "a.o", "-o", "a.elf"], cwd=tmp_path, check=True)
    subprocess.run(["aarch64-linux-gnu-objcopy", "-O", "binary", "a.elf", "a.bin"], cwd=tmp_path, check=True)
    assert bytes(ours).rstrip(b"\0") == (tmp_path / "a.bin").read_bytes().rstrip(b"\0")


@pytest.mark.parametrize(
    "flags",
    [
        "-fpic",
        "-fPIC -fstack-protector-all",
        "-fno-pic -mcmodel=large",
        "-fPIC -mcmodel=tiny",
        "-g -ffunction-sections",
    ],
)
@pytest.mark.needs("aarch64-linux-gnu-gcc")
def test_code_models(flags, generated, findings):
    target = command_target(f"aarch64-linux-gnu-gcc -O1 {flags} -c {{input}} -o {{output}}", "c")
    assert findings(target, generated(target, 12, size=30)) == {}


@pytest.mark.parametrize(("destination", "source"), [(0, 8), (8, 0)])
def test_the_routines_that_compilers_call_unasked(destination, source, assembled, read_case):
    case = read_case(
        f"""function
        entry:
          a = load.v128 {source}
          store.v128 a, {destination}
          ones = const.i64 -1
          store.i64 ones, 64
          return"""
    )
    code = f""".global subject0; subject0: stp x19, x30, [sp, -16]!; adrp x19, buffer
        add x0, x19, {destination}; add x1, x19, {source}; mov x2, 16; bl memmove
        add x0, x19, 64; mov w1, 255; mov x2, 8; ldp x19, x30, [sp], 16; b memset"""
    judge(elf.load(assembled(code), [case])[0], case)


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("subject0: bl __multi3", "needs the symbol '__multi3'"),
        ("subject0: add x0, x0, :tprel_lo12_nc:counter", "relocation 551 .* against 'counter', which regfuzz does not"),
        ("subject0: adr x0, buffer", "against 'buffer' is out of range"),
        ("subject0: ldr x0, [x0, :lo12:buffer + 4]", "against 'buffer' is misaligned"),
        ("other: ret", "does not define the function subject0"),
        ("subject0: ret; .bss; .skip 1 << 30", "larger than the limit"),
    ],
)
def test_what_cannot_be_linked_is_an_error_and_no_finding(code, complaint, assembled, read_case):
    assert 551 not in RELOCATIONS
    with pytest.raises(InputError, match=complaint):
        elf.load(assembled(code), [read_case("function\nentry:\nreturn")])


def test_other_files_are_refused(assembled):
    good = assembled("subject0: ret")
    for content in b"", b"\t.text\n", good[:100]:
        with pytest.raises(InputError, match="not an ELF object"):
            elf.LinkedObject(content)
    with pytest.raises(InputError, match="big-endian"):
        elf.LinkedObject(assembled("ret", "-EB"))
    with pytest.raises(InputError, match="is for 64-bit little-endian x64"):
        elf.LinkedObject(good[:18] + b"\x3e" + good[19:])


@pytest.mark.parametrize(
    ("body", "spills"),
    [("nop", False), ("stp x19, x2, [sp, 16]; ldr x3, [sp, 24]", True), ("ldr q1, [sp, 32]; str q0, [sp, 32]", True)],
)
def test_only_spill_slots_count_as_spills(body, spills, assembled, read_case):
    code = f"""subject0: sub sp, sp, 96
        stp x19, x30, [sp, 80]; str d8, [sp, 72]    // saves
        str x0, [sp]; ldr x1, [sp, 96]              // stack arguments
        strb w1, [sp, 8]                            // a local
        {body}
        ldr d8, [sp, 72]; ldp x19, x30, [sp, 80]; add sp, sp, 96; ret"""
    (compiled,) = elf.load(assembled(code), [read_case("function\nentry:\nreturn")])
    assert has_spills(compiled.words) == spills


@pytest.mark.parametrize(("offset", "survives"), [(0, False), (8, True)])
def test_a_callee_owns_its_stack_arguments_but_not_their_padding(offset, survives, assembled, read_case):
    case = read_case(f"function -> i64\nentry(a: i64):\ncall ext0{', a' * 9}\nreturn a\ninput 5")
    code = f"""subject0: sub sp, sp, 32; str x30, [sp, 16]; stp x0, x0, [sp]
        .irp n,1,2,3,4,5,6,7; mov x\\n, x0; .endr
        bl ext0_vxxxxxxxxx; ldr x0, [sp, {offset}]; ldr x30, [sp, 16]; add sp, sp, 32; ret"""
    with contextlib.nullcontext() if survives else pytest.raises(Found, match="wrong-result"):
        judge(elf.load(assembled(code), [case])[0], case)
