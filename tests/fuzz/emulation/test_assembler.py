import keystone
import pytest

from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.finding import Found


def test_branches_are_encoded_as_keystone_encodes_them():
    body = ["b {}", "bl {}", "b.lt {}", "cbz w3, {}", "cbnz x4, {}", "tbz x5, #40, {}", "tbnz w6, #3, {}", "adr x7, {}"]
    listing = [
        ".back:",
        "nop",
        *(line.format(label) for label in (".back", ".on") for line in body),
        ".skip 64",
        ".on:",
    ]
    whole, _ = keystone.Ks(keystone.KS_ARCH_ARM64, 0).asm(
        "\n".join(listing).replace(".back", "L1").replace(".on", "L2")
    )
    assert assemble(listing) == bytes(whole)


def test_a_comment_does_not_swallow_the_code():
    assert assemble(["add x0, x1, x2 // sum"]) == assemble(["add x0, x1, x2"]) != b""


@pytest.mark.parametrize(
    "line",
    [
        "ldp x0, x0, [sp]",
        "ldr x0, [x0, #8]!",
        "ldr x0, [sp, #32768]",
        "add x0, x0, #010",
        "nop; tbz x0, #1, #0x100000",
        "tbz x0, #1, #0x100000",
        "casal x0, x1, [x2]",
        "b .nowhere",
        "",
    ],
)
def test_a_bad_line_is_named(line):
    with pytest.raises(Found) as raised:
        assemble(["add x1, x2, #77", line, "sub x1, x2, #78"])
    assert raised.value.finding.kind == "bad-assembly"
    assert f"`{line}`" in raised.value.finding.message


@pytest.mark.parametrize(("branch", "reach"), [("tbz x0, #1,", 32768), ("cbz x0,", 1 << 20), ("b.eq", 1 << 20)])
def test_a_branch_reaches_exactly_its_range(branch, reach):
    assemble([f"{branch} .far", f".skip {reach - 8}", ".far:"])
    assemble([".far:", f".skip {reach}", f"{branch} .far"])
    for listing in [f"{branch} .far", f".skip {reach - 4}", ".far:"], [".far:", f".skip {reach + 4}", f"{branch} .far"]:
        with pytest.raises(Found, match="out of range"):
            assemble(listing)
