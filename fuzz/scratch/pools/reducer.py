"""Makes a failing history smaller."""

from collections.abc import Callable, Iterator
from itertools import count
from string import ascii_lowercase

from regfuzz.allocator.scratch.history import FORMS, REGISTERS, Action, Entry, History, unknown_handle
from regfuzz.fuzz.scratch.reduction import descend, without_runs


def reduce_history(history: History, still_fails: Callable[[History], bool]) -> None:
    def accepts(candidate: History) -> bool:
        actions = [action for entry in candidate.entries for action in entry.actions]
        return bool(candidate.registers) and unknown_handle(actions, set()) is None and still_fails(candidate)

    passes = [_fewer_entries, _smaller_pool, _without_a_handle, _simpler_entries, _folded, _plain_names]
    descend(history, passes, accepts)


def _fewer_entries(history: History) -> Iterator[History]:
    return (history._replace(entries=entries) for entries in without_runs(history.entries))


def _smaller_pool(history: History) -> Iterator[History]:
    return (history._replace(registers=registers) for registers in without_runs(history.registers))


def _rewritten(history: History, rewrite: Callable[[Action], Action | None]) -> History:
    entries = [Entry(tuple(filter(None, map(rewrite, actions))), times) for actions, times in history.entries]
    return history._replace(entries=tuple(entry for entry in entries if entry.actions))


def _renamed(history: History, names: dict[str, str]) -> History:
    return _rewritten(history, lambda it: Action(it.op, tuple(names.get(name, name) for name in it.operands)))


def _handles(history: History) -> list[str]:
    actions = (action for entry in history.entries for action in entry.actions)
    return list(dict.fromkeys(action.operands[0] for action in actions if FORMS[action.op].operands[:1] == "n"))


def _without_a_handle(history: History) -> Iterator[History]:
    """A register can go with it, so that the pool stays as full."""
    handles = _handles(history)
    for index, name in reversed(list(enumerate(handles))):

        def unless_it_uses(action: Action, name: str = name) -> Action | None:
            return None if name in action.operands else action

        def unless_it_makes(action: Action, name: str = name) -> Action | None:
            return None if FORMS[action.op].operands[:1] == "n" and action.operands[0] == name else action

        shorter = _rewritten(history, unless_it_uses)
        yield shorter
        yield shorter._replace(registers=history.registers[1:])
        for earlier in handles[:index][-4:]:
            yield _renamed(_rewritten(history, unless_it_makes), {name: earlier})


def _simpler_entries(history: History) -> Iterator[History]:
    for index, (actions, times) in enumerate(history.entries):
        options = [Entry(fewer, times) for fewer in without_runs(actions) if fewer]
        cuts = [times - 1, *(times >> shift for shift in range(1, times.bit_length()))]
        options += [Entry(actions, times - cut) for cut in cuts if cut]
        for position, (op, operands) in enumerate(actions):
            plainer = [Action("release", operands[:1])] if op in ("exit", "unwind", "interrupt", "assign") else []
            plainer += [Action("borrow", operands[:1])] if op in ("move", "claim", "vborrow") else []
            plainer += [Action(op)] if op == "lend" and operands else []
            options += [Entry((*actions[:position], new, *actions[position + 1 :]), times) for new in plainer]
        for option in options:
            yield history._replace(entries=(*history.entries[:index], option, *history.entries[index + 1 :]))


def _folded(history: History) -> Iterator[History]:
    """A run of borrows as one repetition, for a bug that needs a large pool."""
    entries = history.entries
    borrows = [len(actions) == 1 and actions[0].op == "borrow" for actions, _ in entries]
    for index in range(len(entries) - 1):
        if borrows[index] and borrows[index + 1]:
            both = Entry(entries[index + 1].actions, entries[index].times + entries[index + 1].times)
            yield history._replace(entries=(*entries[:index], both, *entries[index + 2 :]))


def _plain_names(history: History) -> Iterator[History]:
    letters = (f"{letter}{f'_{lap}' if lap else ''}" for lap in count() for letter in ascii_lowercase)
    yield _renamed(history, dict(zip(_handles(history), letters, strict=False)))
    integers = [register for register in history.registers if register[0] == "x"]
    names = dict(zip(integers, REGISTERS, strict=False))
    registers = tuple(names.get(register, register) for register in history.registers)
    yield _renamed(history, names)._replace(registers=registers)
