"""The oracles on code that no emitter of ours made, each alone."""

import pytest
from hypothesis import given, settings

from regfuzz.allocator.call_trees.events import Event
from regfuzz.allocator.call_trees.macros import IN, MACROS, OUT, Macro
from regfuzz.allocator.call_trees.text import read_tree
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.emulation.assembler import assemble
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.scratch.families import CALL_TREES
from regfuzz.fuzz.scratch.trees.code import Code, Emission
from regfuzz.fuzz.scratch.trees.emulation import check_by_emulation
from regfuzz.fuzz.scratch.trees.judge import Judge, Refusal
from regfuzz.fuzz.scratch.trees.lifetimes import check_lifetimes
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.scratch import emitter_targets

(EMITTER,) = emitter_targets()


def tree_of(text, macros=MACROS):
    return read_tree(significant_lines(text.replace("|", "\n")), macros)


def emission_of(text):
    """Instructions, and events as `!borrow x16 a`."""
    listing, events, holds = [], [], {}
    for line in text.split("; "):
        if line.startswith("!"):
            action, register, name = [*line[1:].split(), ""][:3]
            offset = 4 * sum(not each.endswith(":") for each in listing)
            events.append(Event(offset, action, register, holds.setdefault(name, len(holds) + 1), name))
        else:
            listing.append(line)
    return Emission(assemble([*listing, "ret"]), events)


def kind_of(oracle, *arguments):
    try:
        oracle(*arguments)
    except Found as found:
        return found.finding.kind
    return None


PUSH, POP = "!save x16; str x16, [sp, #-16]!", "!restore x16; ldr x16, [sp], #16"
A = "!borrow x16 a; mov x16, x1"
B = "!suspend x16 a; !borrow x16 b; mov x16, x2; !return x16 b; !resume x16 a"
USE = "mov x0, x16; !return x16 a"

# Each is meant to be `mov x0, x1`, with x3 = 0: the lifetime check's verdict, then emulation's.
CODE = [
    (f"{A}; {USE}", None, None),
    (f"{A}; {PUSH}; {B}; {POP}; {USE}", None, None),
    (f"{A}; !return x16 a; mov x0, x16", "use-after-release", "wrong-result"),
    (f"{A}; cbnz x3, .on; !return x16 a; mov x0, x16; .on:", "use-after-release", "wrong-result"),
    (f"{A}; {USE}; cbz x3, .on; mov x0, x16; .on:", "use-after-release", None),
    (f"{A}; {B}; {USE}", "scratch-clobbered", "wrong-result"),
    (f"{A}; cbz x3, .on; {B}; .on:; {USE}", "scratch-clobbered", None),
    (f"{A}; .top:; mov x0, x16; {B}; cbnz x3, .top; !return x16 a", "scratch-clobbered", None),
    (f"!borrow x16 a; cbnz x3, .on; mov x16, x1; .on:; {USE}", "scratch-unset", None),
    (f"{A}; {PUSH}; cbnz x3, .on; {POP}; .on:; {USE}", "unbalanced-save", None),
    (f"{A}; !borrow x16 b; !return x16 b; mov x0, x1; !return x16 a", "duplicate-register", None),
    (f"{A}; mov x0, x16", "leaked-register", None),
    ("mov x17, x1; mov x0, x17", "unborrowed-register", None),
    ("!borrow x9 a; mov x9, x1; mov x0, x9; !return x9 a", "foreign-register", "bystander-clobbered"),
    ("!borrow q31 a; mov v31.d[1], x1; mov x0, v31.d[1]; !return q31 a", None, None),
    ("mov x0, x2", None, "wrong-result"),
    ("mov x0, x1; str x0, [x28]", None, "wrong-result"),
    ("mov x0, x1; str x0, [sp, #8]", None, "wrong-result"),
]


@pytest.mark.parametrize(("text", "by_lifetimes", "by_emulation"), CODE)
def test_each_oracle_alone(text, by_lifetimes, by_emulation):
    tree, emission = tree_of("input x3=0|mov x0, x1"), emission_of(text)
    assert kind_of(lambda: check_lifetimes(Code(tree, emission))) == by_lifetimes
    assert kind_of(check_by_emulation, tree, emission) == by_emulation


def test_a_clobber_names_the_register_both_owners_and_both_places():
    with pytest.raises(Found) as raised:
        check_lifetimes(Code(tree_of("mov x0, x1"), emission_of(f"{A}; {B}; {USE}")))
    for part in (
        "x16",
        "a (borrowed at +0x0)",
        "b (borrowed at +0x4)",
        "`mov x16, x2` at +0x4",
        "`mov x0, x16` at +0x8",
    ):
        assert part in raised.value.finding.message


def test_an_emitter_with_no_events_and_a_macro_of_its_own():
    macros = {**MACROS, "negate": Macro((OUT, IN), lambda _, a: -a)}
    tree = tree_of("negate x0, x1", macros)
    Judge(lambda _: emission_of("neg x16, x1; mov x0, x16"), macros=macros).check(tree)
    with pytest.raises(Found) as raised:
        Judge(lambda _: emission_of("mvn x0, x1"), macros=macros).check(tree)
    assert (raised.value.finding.kind, raised.value.finding.cause) == ("wrong-result", "negate")


@pytest.mark.parametrize(
    ("needs", "refuses", "kind"),
    [(2, True, "needless-exhaustion"), (3, False, "missing-exhaustion"), (3, True, None), (2, False, None)],
)
def test_exhaustion_is_predicted(needs, refuses, kind):
    def emit(_tree):
        if refuses:
            raise Refusal("none is free", 1)
        return emission_of("mov x0, x1")

    assert kind_of(Judge(emit, lambda *_: (needs, 0)).check, tree_of("mov x0, x1")) == kind


@settings(derandomize=True, database=None, deadline=None, max_examples=600)
@given(EMITTER.cases(Options()))
def test_our_emitter_passes(tree):
    EMITTER.check(tree, Options())


def test_reduction_keeps_what_matters():
    tree = tree_of(
        "scratch x9 x10 x11 q7|distance 0x7800|input x0=99|loop t0, 3 {|borrow t1 {|set t1, 77|if t1, 3 {"
        "|load x1, 8|} else {|save x2 {|rem x3, t1, t0|}|}|}|}|abs 0, 16, 2"
    )
    accepted = []

    def still_fails(candidate):
        assert CALL_TREES.read(significant_lines(CALL_TREES.write(candidate))) == candidate
        accepted.extend([candidate] * ("rem" in CALL_TREES.write(candidate)))
        return accepted[-1:] == [candidate]

    CALL_TREES.reduce(tree, still_fails)
    assert CALL_TREES.write(accepted[-1]) == "scratch\nrem x0, x0, x0\n"


def test_show_marks_last_uses_and_waste():
    text = EMITTER.show(
        tree_of(
            "borrow t0 {|borrow t1 {|if x0, 0 {|mov t0, x1|add x0, x0, t0|} else {|mov t1, x2|add x0, x0, t1|}"
            "|save t0 {|swap x0, x1|}|}|}"
        ),
        Options(),
    )
    assert "last use of t1" in next(line for line in text.splitlines() if "add x0, x0, x17" in line)
    for part in ("borrow x16 (t0)", "return x16 (parked)", "held longer than needed: t1", "no path uses both t0"):
        assert part in text
    assert text.endswith("instructions: 13; peak borrows: 2 integer, 0 vector; saves: 1")


def test_show_gives_no_advice_on_tight_code():
    text = EMITTER.show(tree_of("difference x0, x1, x2|saturate x0, x1, x2"), Options())
    assert "longer" not in text
    assert "exclusive" not in text


def test_show_explains_a_refusal():
    assert "x16 is held by t0" in EMITTER.show(tree_of("scratch x16|borrow t0 {|swap x0, x1|}"), Options())
