"""What an emitter may say about its code, so that lifetimes can be checked without running it."""

from typing import NamedTuple


class Event(NamedTuple):
    """Something that takes effect just before the instruction at `offset`. Events are listed in address order.

    | action | says |
    |---|---|
    | `borrow`, `return` | `hold` starts or stops owning `register` |
    | `suspend`, `resume` | the same for a while: around a loan, a save, or code that is placed elsewhere |
    | `save`, `restore` | the instruction only moves the register's value to or from the stack |
    | `step` | the code from here on is the expansion of the tree's step number `hold` |
    """

    offset: int
    action: str
    register: str = ""
    hold: int = 0
    """Tells apart the borrows of one emission."""
    name: str = ""
    """What the borrower calls the register. For a temporary of the tree it is that name."""
    place: str = ""
    """Where in the emitter it happened."""
