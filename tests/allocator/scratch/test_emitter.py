from concurrent.futures import ThreadPoolExecutor

import pytest

from regfuzz.allocator.scratch import errors
from regfuzz.allocator.scratch.macros import MacroAssembler
from regfuzz.allocator.scratch.pool import ScratchPool
from regfuzz.fuzz.emulation.assembler import assemble


def assembler(*registers, checks=True):
    return MacroAssembler(ScratchPool(registers or ("x16", "x17", "q31"), checks=checks))


def words(emitter):
    return list(memoryview(assemble(emitter.finish().listing)).cast("I"))


@pytest.mark.parametrize("checks", [True, False])
def test_golden_wide_immediate(checks):
    asm = assembler(checks=checks)
    asm.addi("x0", "x0", 0x12345)
    assert words(asm) == [0xD28468B0, 0xF2A00030, 0x8B100000]


def test_golden_far_store():
    asm = assembler()
    asm.store("x1", 0x101)
    assert words(asm) == [0xD2802030, 0xF8306B81]


def test_golden_guard_inside_a_save():
    asm = assembler("x16")
    out = asm.label()
    with asm.pool.borrow() as held, asm.saved(held):
        asm.get("x0", "in1")
        asm.branch(out, "eq")
    asm.bind(out)
    push, load, skip, pop, leave = 0xF81F0FF0, 0xF9400FE0, 0x54000061, 0xF84107F0, 0x14000002
    assert words(asm) == [push, load, skip, pop, leave, pop]


def test_an_empty_pool_never_saves_by_itself():
    asm = assembler("x16")
    with asm.pool.borrow(), pytest.raises(errors.Exhausted):
        asm.swap("x0", "x1")
    assert asm.finish().listing == []


def test_a_saved_register_cannot_be_named():
    asm = assembler()
    with asm.saved("x2"), pytest.raises(errors.Conflict):
        asm.mov("x0", "w2")
    asm.mov("x0", "x2")


def test_rollback_takes_back_code_but_no_register():
    asm = assembler()
    with pytest.raises(KeyError), asm.attempt():
        kept = asm.pool.borrow()
        asm.set(kept, 5)
        with asm.slow_path("eq"):
            raise KeyError
    assert asm.pool.available() == 1
    asm.set(kept, 5)
    kept.release()
    assembly = asm.finish()
    assert len(assembly.listing) == 1
    assert [event.action for event in assembly.events] == ["resume", "return"]


def test_an_overwritten_value_is_followed_along_branches():
    asm = assembler("x16")
    otherwise, merge = asm.label(), asm.label()
    with asm.pool.borrow() as value:
        asm.branch(otherwise, "eq")
        with asm.pool.lend():
            asm.swap("x0", "x1")
        asm.branch(merge)
        asm.bind(otherwise)
        asm.mov("x0", value)
        asm.bind(merge)
        with pytest.raises(errors.Overwritten):
            asm.mov("x0", value)


def test_a_handle_cannot_outlive_or_leave_its_emitter():
    asm = assembler()
    handle = asm.pool.borrow("survivor")
    with pytest.raises(errors.Conflict, match="another emitter"):
        assembler().mov("x0", handle)
    with pytest.raises(errors.Leak, match=r"survivor, which took it at test_emitter\.py"):
        asm.finish()
    with pytest.raises(errors.EmptyHandle, match="closed"):
        _ = handle.register
    with pytest.raises(errors.ScratchError, match="finished"):
        asm.emit("nop")


def test_labels_are_checked():
    asm = assembler()
    bound, unbound = asm.label(), asm.label()
    asm.bind(bound)
    with asm.saved("x0"):
        inside = asm.label()
        with pytest.raises(errors.LabelError, match="other side of a save"):
            asm.bind(unbound)
    for label, cause in ((inside, "other side"), (assembler().label(), "another emitter"), (bound, "again")):
        with pytest.raises(errors.LabelError, match=cause):
            asm.bind(label)
    asm.branch(unbound)
    with pytest.raises(errors.LabelError, match="never bound"):
        asm.finish()


def test_emitters_in_threads_are_independent_and_not_shared():
    def listing(_):
        asm = assembler()
        for _ in range(100):
            asm.saturate("x0", "x1", "x2")
        return asm.finish().listing

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(listing, range(4))) == [listing(0)] * 4
        with pytest.raises(errors.WrongThread):
            threads.submit(assembler().mov, "x0", "x1").result()
