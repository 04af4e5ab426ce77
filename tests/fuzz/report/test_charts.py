"""Charts of faults whose place is known, since each is made by hand."""

from regfuzz.allocator.allocation import Allocation, Move, Placement, Slot
from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.machine.locations import SLOTS
from regfuzz.allocator.scratch.macros import MacroAssembler
from regfuzz.allocator.scratch.pool import ScratchPool
from regfuzz.allocator.source import significant_lines
from regfuzz.fuzz.reduction import Reduction
from regfuzz.fuzz.report.charts.model import MOST_NODES, MOST_ROWS, load_chart
from regfuzz.fuzz.target import Options
from regfuzz.fuzz.targets.allocator import AllocatorTarget
from regfuzz.fuzz.targets.scratch import EmitterTarget, HistoryTarget
from regfuzz.fuzz.verdict import judge


def chart_of(folder, target, text):
    case = target.family.read(significant_lines(text))
    path = folder / "bug.rf"
    Reduction(target, case, judge(target, case), Options(), path).finish()
    return load_chart(path, path.read_text())


def allocator(*blocks, slots=()):
    return AllocatorTarget("fixed", lambda function, machine: Allocation(blocks, slots))


def marks(chart):
    return [
        (row.mark, row.text, [name for name, cell in row.cells.items() if cell.blamed])
        for row in chart.timeline.rows
        if row.mark
    ]


def test_a_value_lost_in_a_loop_is_followed_round_it(tmp_path):
    text = "function\nentry(a: i64):\njump loop\nloop:\nb = neg.i64 a\ncbz.i64 b, loop, done\ndone:\nreturn\ninput 1"
    target = allocator(
        [Placement([Move(SLOTS, 0, I64)], edges=[[]])],
        [Placement([Move(1, SLOTS, I64)], [1], [1]), Placement([Move(SLOTS, 1, I64)], [1], edges=[[], []])],
        [Placement()],
        slots=[Slot(0, 8)],
    )
    chart = chart_of(tmp_path, target, text)
    assert marks(chart) == [("cause", "spill.i64 slot0 <- x1", ["slot0"]), ("fault", "b = neg.i64 a", ["x1"])]
    rows = chart.timeline.rows
    assert [row.text for row in rows if row.kind == "label"] == ["entry(a: i64):", "loop:", "loop:"]
    assert [row.cells["slot0"].after for row in rows if "slot0" in row.cells and row.cells["slot0"].written] == [
        "a",
        "b",
    ]
    assert (rows[-1].cells["x1"].wanted, rows[-1].note) == ("a", "holds b")
    assert (chart.graph.taken, [node.mark for node in chart.graph.nodes]) == ([(0, 1), (1, 1)], ["", "fault", ""])


def test_of_several_equal_calls_the_one_that_destroys_the_value_is_the_cause(tmp_path):
    text = "function -> i64\nentry:\ncall ext0\na = const.i64 1\ncall ext0\ncall ext0\nreturn a"
    target = allocator([Placement(), Placement(results=[0]), Placement(), Placement(), Placement(operands=[0])])
    rows = chart_of(tmp_path, target, text).timeline.rows
    assert [row.mark for row in rows] == ["", "", "", "cause", "", "fault"]
    assert rows[3].cells["x0"].destroyed


def test_a_broken_rule_is_marked_at_the_move_that_breaks_it(tmp_path):
    target = allocator([Placement([Move(1, 0, I64), Move(SLOTS, 1, I64)])], slots=[Slot(0, 4)])
    chart = chart_of(tmp_path, target, "function\nentry(a: i64):\nreturn")
    assert marks(chart) == [("fault", "spill.i64 slot0 <- x1", ["slot0"])]


def test_a_huge_function_is_cut_down_to_the_cause_and_the_fault(tmp_path):
    count = 1000
    lines = [f"b{n}:\n{'x = const.i64 7' * (n == 500)}\njump b{n + 1}" for n in range(1, count)]
    text = "\n".join(["function -> i64\nb0(a: i64):\njump b1", *lines, f"b{count}:\nreturn a"])
    blocks = [[*[Placement(results=[0])] * (n == 500), Placement(edges=[[]])] for n in range(count)]
    chart = chart_of(tmp_path, allocator(*blocks, [Placement(operands=[0])]), text)
    assert marks(chart) == [("cause", "x = const.i64 7", ["x0"]), ("fault", "return a", ["x0"])]
    assert len(chart.timeline.rows) <= MOST_ROWS
    assert len(chart.graph.nodes) <= MOST_NODES
    assert len(chart.graph.nodes) + chart.graph.blocks_left_out == count + 1
    assert {node.name: node.mark for node in chart.graph.nodes if node.mark} == {"b500": "cause", "b1000": "fault"}


def test_an_allocation_of_the_wrong_shape_has_no_chart(tmp_path):
    assert chart_of(tmp_path, allocator([]), "function\nentry:\nreturn") is None


def test_a_register_that_is_used_after_its_return(tmp_path):
    class Stale(MacroAssembler):
        def swap(self, first, second):
            with self.pool.borrow("spare") as spare:
                name = spare.register
                self.emit("mov {}, {}", spare, first)
                self.emit("mov {}, {}", first, second)
            self.emit(f"mov {{}}, {name}", second)

    chart = chart_of(tmp_path, EmitterTarget("stale", Stale), "scratch x16 x17\nswap x0, x1")
    assert marks(chart) == [("fault", "+0x8  mov x1, x16", ["x16"])]
    held = [row.cells["x16"].after if "x16" in row.cells else "" for row in chart.timeline.rows]
    assert held == ["", "spare", "spare", "spare", "", "", ""]


def test_an_emitter_that_raises_is_charted_with_what_was_held_then(tmp_path):
    class Grabbing(MacroAssembler):
        def swap(self, first, second):
            self.pool.claim("x16", "spare")

    chart = chart_of(tmp_path, EmitterTarget("grabbing", Grabbing), "scratch x16 x17\nborrow t0 {\nswap x0, x1\n}")
    assert marks(chart) == [("fault", "the emitter stops here", ["x16"])]
    assert chart.timeline.rows[-1].cells["x16"].before == "t0"


def test_a_history_shows_who_holds_each_register_up_to_the_failure(tmp_path):
    class Sharing(ScratchPool):
        abilities = ()

        def __init__(self, registers):
            self._registers = registers

        def borrow(self):
            return ScratchPool(self._registers).borrow()

    chart = chart_of(tmp_path, HistoryTarget("sharing", Sharing), "pool x16 x17\nborrow a\nborrow b")
    assert [(row.text, row.mark, row.cells["x16"].after) for row in chart.timeline.rows] == [
        ("1  borrow a", "", "a"),
        ("2  borrow b", "fault", "a"),
    ]
