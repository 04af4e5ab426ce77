"""Misuses of scratch registers. Each message names the register, the owners and their places."""


class ScratchError(Exception):
    """The base of every error that a pool or an emitter raises."""


class Exhausted(ScratchError):
    """No register of the wanted class is free."""


class Conflict(ScratchError):
    """A register was asked for by name, and it belongs to someone else."""


class Forbidden(ScratchError):
    """A borrow inside `pool.forbid()`."""


class EmptyHandle(ScratchError):
    """A handle was used or released after it gave up its register."""


class Lent(ScratchError):
    """A handle was used while its register was lent to a callee."""


class Overwritten(ScratchError):
    """A value was read after a callee had borrowed its register."""


class Leak(ScratchError):
    """A handle outlived its pool, or the scope that lent it its register."""


class WrongThread(ScratchError):
    """A pool or an emitter was used from a thread other than the one that made it."""


class LabelError(ScratchError):
    """A label is foreign, unbound, bound twice, or on the wrong side of a save."""
