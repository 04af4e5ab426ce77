import importlib.util
import sys
import traceback

import pytest

from regfuzz.allocator.machine.locations import members
from regfuzz.fuzz.guidance.branches import Probes
from regfuzz.fuzz.guidance.scope import users_modules
from regfuzz.fuzz.targets.selection import Selection

SOURCE = '''\
import functools

def counter(step):
    def add(numbers):
        """Its docstring."""
        total = 0
        for number in numbers:
            if number > 0:
                total += step
            elif number < -9:
                raise ValueError(number)
        return total
    return add

add_two = counter(2)

class Pool:
    @property
    @functools.cache
    def __hidden(self):
        try:
            return [1 // n for n in range(2)]
        except ZeroDivisionError:
            return "caught"

    def reveal(self):
        return self.__hidden
'''


def imported(path, source):
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def taken(probes):
    names = [probes.branches[bit // 8].name for bit in members(probes.taken())]
    probes.clear()
    return names


def test_probes_reach_closures_and_methods_and_change_no_result(tmp_path):
    module = imported(tmp_path / "subject.py", SOURCE)
    probes = Probes([module])
    assert module.add_two([]) == 0
    assert taken(probes) == ["line 4: add is called"]
    assert module.add_two([1, 5]) == 4
    assert taken(probes)[1:] == ["line 7: the loop is entered", "line 8: the condition is true"]
    assert module.Pool().reveal() == "caught"
    assert "line 23: the exception is caught" in taken(probes)
    assert module.counter(1).__doc__ == "Its docstring."
    with pytest.raises(ValueError) as raised:
        module.add_two([-10])
    assert traceback.extract_tb(raised.tb)[-1].lineno == 11


def test_a_file_that_was_edited_since_its_import_does_not_change_the_running_code(tmp_path):
    module = imported(tmp_path / "subject.py", SOURCE)
    (tmp_path / "subject.py").write_text(SOURCE.replace("+= step", "-= step"))
    Probes([module])
    assert module.add_two([1]) == 2


def test_the_user_s_code_is_their_file_and_its_neighbours_but_no_library_below_it(tmp_path, monkeypatch):
    (tmp_path / ".venv").mkdir()
    modules = {
        "regfuzz_user_mine": imported(tmp_path / "mine.py", ""),
        "neighbour": imported(tmp_path / "neighbour.py", ""),
        "library": imported(tmp_path / ".venv/library.py", ""),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    found = users_modules(Selection(allocator=f"{tmp_path / 'mine.py'}:allocate"))
    assert [name for name, module in modules.items() if module in found] == ["regfuzz_user_mine", "neighbour"]
