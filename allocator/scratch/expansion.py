"""Drives the macro assembler through a call tree."""

from regfuzz.allocator.call_trees.tree import CONTROLS, CallTree, Step, Steps, count_steps, is_vector
from regfuzz.allocator.scratch.emitter import Assembly, Label, Register
from regfuzz.allocator.scratch.handle import Handle
from regfuzz.allocator.scratch.macros import MacroAssembler
from regfuzz.allocator.scratch.pool import ScratchPool


class _GaveUp(Exception):
    """What a `fail` step raises."""


class Expansion:
    """`Expansion(tree, pool).run()` is the tree's code, or raises what the pool or the emitter raised."""

    def __init__(self, tree: CallTree, pool: ScratchPool, assembler: type[MacroAssembler] = MacroAssembler) -> None:
        self._tree = tree
        self._pool = pool
        self._assembler = assembler(pool, tree.features, tree.distance)
        self._temporaries: dict[str | int, Handle] = {}
        self.number = 0
        """The step that was begun last."""

    def run(self) -> Assembly:
        self._block(self._tree.steps, (0, "the end"))
        self._assembler.emit("ret")
        return self._assembler.finish()

    def _register(self, name: str | int) -> Register:
        return self._temporaries.get(name) or str(name)

    def _block(self, steps: Steps, parent: tuple[int, str]) -> None:
        end = self._assembler.label()
        self._steps(steps, parent, end)
        self._assembler.bind(end)

    def _steps(self, steps: Steps, parent: tuple[int, str], end: Label) -> None:
        assembler = self._assembler
        for step in steps:
            self.number += 1
            here = self.number, f"step {self.number}"
            assembler.mark(*here)
            if step.op in CONTROLS:
                self._control(step, here, end)
            else:
                with assembler.balanced():
                    getattr(assembler, step.op)(*[self._temporaries.get(each, each) for each in step.operands])
        assembler.mark(*parent)

    def _test(self, step: Step) -> None:
        self._assembler.emit("tst {}, #{:#x}", self._register(step.operands[0]), 1 << int(step.operands[1]), writes=0)

    def _control(self, step: Step, here: tuple[int, str], end: Label) -> None:
        assembler, pool = self._assembler, self._pool
        name = str(step.operands[0]) if step.operands else ""
        match step.op:
            case "borrow":
                with pool.borrow(name, vector=is_vector(name)) as self._temporaries[name]:
                    self._steps(step.body, here, end)
            case "claim":
                with pool.claim(str(step.operands[1]), name) as self._temporaries[name]:
                    self._steps(step.body, here, end)
            case "release":
                self._temporaries[name].release()
            case "lend":
                with pool.lend(keep=[self._temporaries[kept] for kept in step.operands]):
                    self._steps(step.body, here, end)
            case "save":
                with assembler.saved(self._register(name)):
                    self._steps(step.body, here, end)
            case "forbid":
                with pool.forbid():
                    self._steps(step.body, here, end)
            case "if":
                otherwise, merge = assembler.label(), assembler.label()
                self._test(step)
                assembler.branch(otherwise, "eq")
                self._steps(step.body, here, end)
                if step.otherwise:
                    assembler.branch(merge)
                assembler.bind(otherwise)
                self._steps(step.otherwise, here, end)
                assembler.bind(merge)
            case "slow":
                self._test(step)
                with assembler.slow_path("ne"):
                    self._steps(step.body, here, end)
            case "loop":
                with pool.borrow(name) as counter:
                    self._temporaries[name] = counter
                    top = assembler.start_loop(counter, int(step.operands[1]))
                    self._steps(step.body, here, end)
                    assembler.end_loop(counter, top)
            case "block":
                self._block(step.body, here)
            case "leave":
                self._test(step)
                assembler.branch(end, "ne")
            case "attempt":
                self._attempt(step, here, end)
            case "fail":
                raise _GaveUp

    def _attempt(self, step: Step, here: tuple[int, str], end: Label) -> None:
        try:
            with self._assembler.attempt():
                self._steps(step.body, here, end)
        except _GaveUp:
            self.number = here[0] + count_steps(step.body)
            self._steps(step.otherwise, here, end)
        else:
            self.number += count_steps(step.otherwise)
