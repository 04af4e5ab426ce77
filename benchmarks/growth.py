"""How the time and memory of allocating and checking grow with the size of a function.

python benchmarks/growth.py

It exits with status 1 if an allocator needs 1 GB. Each measurement has a process, and so a peak, of its own.
"""

import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from regfuzz.allocator.ir.builder import Builder
from regfuzz.allocator.ir.function import Function
from regfuzz.allocator.ir.types import I64
from regfuzz.allocator.machine.description import Machine
from regfuzz.fuzz.compare.contestants import ALLOCATORS
from regfuzz.fuzz.oracles.checker import check_allocation

SHAPES = ((1_000, 40), (2_000, 40), (5_000, 40), (10_000, 40), (10_000, 2_000))
"""Instructions, and values live at once."""
MEMORY_LIMIT_MB = 1000
_CHANGED = 6


def function_of(size: int, pressure: int) -> Function:
    """A chain of loops, each around a diamond that replaces some of the live values. One arm in four has a call."""
    choose = random.Random(0)
    build = Builder(I64, result=I64)
    live = list(build.parameters)
    while len(live) < pressure:
        live.append(live[-1] + 1)
    written = 2 * pressure
    while written < size:
        places = choose.sample(range(pressure), _CHANGED)
        header, join = build.block(*[I64] * (_CHANGED + 1)), build.block(*[I64] * _CHANGED)
        arms, done = (build.block(), build.block()), build.block()
        build.jump(header(build.const(3), *[live[place] for place in places]))
        rounds, *changing = build.enter(header)
        for place, value in zip(places, changing, strict=True):
            live[place] = value
        build.emit("tbz", changing[0], 0, *(arm() for arm in arms))
        for arm in arms:
            build.enter(arm)
            results = [(value ^ choose.choice(live)) + choose.choice(live) for value in changing]
            if choose.random() < 0.25:
                results[0] = build.op("call.i64", "ext0", results[0])
                written += 1
            build.jump(join(*results))
        for place, value in zip(places, build.enter(join), strict=True):
            live[place] = value
        rounds -= 1
        build.emit("cbz", rounds, done(), header(rounds, *join.parameters))
        build.enter(done)
        written += 4 * _CHANGED + 7
    build.ret(sum(live[1:], live[0]))
    return build.finish()


def measure(name: str, size: int, pressure: int) -> tuple[int, float, float, float]:
    """The real size, the CPU seconds to allocate and to check, and the peak megabytes."""
    function, machine = function_of(size, pressure), Machine()
    start = time.process_time()
    allocation = ALLOCATORS[name](function, machine)
    allocated = time.process_time()
    check_allocation(function, machine, allocation)
    checked = time.process_time()
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return function.size, allocated - start, checked - allocated, peak_bytes / 1e6


def main() -> int:
    print("| allocator | instructions | live values | allocate (s) | µs per instruction | check (s) | peak (MB) |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    most = 0.0
    with ProcessPoolExecutor(max_workers=1, max_tasks_per_child=1) as pool:
        for name in ALLOCATORS:
            for size, pressure in SHAPES:
                real_size, allocating, checking, megabytes = pool.submit(measure, name, size, pressure).result()
                times = f"{allocating:.2f} | {1e6 * allocating / real_size:.0f} | {checking:.2f}"
                print(f"| {name} | {real_size:,} | {pressure:,} | {times} | {megabytes:.0f} |", flush=True)
                most = max(most, megabytes)
    return int(most >= MEMORY_LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
