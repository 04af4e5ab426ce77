import pytest

from regfuzz.allocator.scratch.history import read_history, write_history
from regfuzz.allocator.source import InputError, significant_lines


def read(text):
    return read_history(significant_lines(text.replace("|", "\n"), "f"))


def test_a_history_as_people_type_it():
    history = read("\ufeffPOOL W16, x17\r\n\r\n\tBorrow A # why\r\nrepeat 0x10 : move b, a ; assign a b;")
    assert write_history(history) == "pool x16 x17\nborrow a\nrepeat 16: move b a; assign a b\n"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("borrow a", "f:1: a history starts"),
        ("pool x1 w1", "f:1: x1 is listed twice"),
        ("pool r5", "f:1: 'r5' cannot be in a pool"),
        ("pool x1|steal a", "f:2: unknown action"),
        ("pool x1|borrow", "f:2: borrow takes 1"),
        ("pool x1|borrow a|move b b", "f:3: no earlier step makes the handle 'b'"),
        ("pool x1|claim a y9", "f:2: 'y9' is not a register"),
        ("pool x1|repeat many: drain", "f:2: expected a number"),
        ("pool x1|repeat 3", "f:2: unknown action"),
        ("pool x1|repeat 900000: drain; clear", "f:2: a history has at most"),
    ],
)
def test_errors_name_line_and_cause(text, error):
    with pytest.raises(InputError, match=error):
        read(text)
