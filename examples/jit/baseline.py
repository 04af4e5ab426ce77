"""A baseline JIT for --format json, which keeps every value in its frame. It imports nothing from regfuzz.

docs/tutorials/jit.md runs it.
"""

import json
import sys
from itertools import cycle

from keystone import KS_ARCH_ARM64, KS_MODE_LITTLE_ENDIAN, Ks

# Operands are in x16 and x17, which any machine lets a function destroy. The result goes to x16.
TEMPLATES = {
    "add.i64": "add x16, x16, x17",
    "sub.i64": "sub x16, x16, x17",
    "mul.i64": "mul x16, x16, x17",
    "xor.i64": "eor x16, x16, x17",
    "andi.i64": "and x16, x16, x17",
    "lshri.i64": "lsr x16, x16, x17",
    "not.i64": "mvn x16, x16",
    "const.i64": "",
}
OPS = [*TEMPLATES, "jump", "cbz.i64", "tbz.i64", "call", "call.i64", "return"]


def constant(register, number):
    rest = [f"movk {register}, #{number >> shift & 0xFFFF}, lsl #{shift}" for shift in (16, 32, 48) if number >> shift]
    return [f"movz {register}, #{number & 0xFFFF}", *rest]


def access(mnemonic, register, word):
    """The prologue has saved x30, so it can index the frame."""
    return [*constant("x30", 8 * word), f"{mnemonic} {register}, [sp, x30]"]


def along(edge, function):
    """An argument may also be a parameter, so all go to spare words before any parameter is written."""
    spare = range(len(function["types"]), len(function["types"]) + len(edge["arguments"]))
    parameters = function["blocks"][edge["target"]]["parameters"]
    for source, destination in [*zip(edge["arguments"], spare, strict=True), *zip(spare, parameters, strict=True)]:
        yield from access("ldr", "x16", source) + access("str", "x16", destination)
    yield f"b block{edge['target']}"


def translate(instruction, label, function, callees):
    op, immediates, edges = instruction["op"], instruction["immediates"], instruction["edges"]
    # The convention comes as constraints: the operands and results of calls and returns have fixed locations.
    for operand, register in zip(instruction["operands"], cycle(["x16", "x17"])):
        yield from access("ldr", operand.get("location", register), operand["value"])
    if op in TEMPLATES:
        for immediate in immediates:
            yield from constant("x17" if instruction["operands"] else "x16", int(immediate, 16))
        yield TEMPLATES[op]
    elif op.startswith("call"):
        yield from [*constant("x16", callees[int(immediates[0].removeprefix("ext"))]), "blr x16"]
    elif op == "return":
        yield "b epilogue"
    elif op != "jump":
        yield f"tst x16, #{1 << int(immediates[0], 16):#x}" if op == "tbz.i64" else "cmp x16, #0"
        yield from [f"b.eq {label}", *along(edges[1], function), f"{label}:"]
    if edges:
        yield from along(edges[0], function)
    for result in instruction["results"]:
        yield from access("str", result.get("location", "x16"), result["value"])


def assembly(function, callees):
    frame = constant("x16", 16 * len(function["types"]))  # a word for each value, and a spare one
    yield from ["str x30, [sp, #-16]!", *frame, "sub sp, sp, x16"]
    for value, register in zip(function["blocks"][0]["parameters"], function["parameter_locations"], strict=True):
        yield from access("str", register, value)
    for number, block in enumerate(function["blocks"]):
        yield f"block{number}:"
        for instruction in block["instructions"]:
            yield from translate(instruction, f"taken{number}", function, callees)
    yield from ["epilogue:", *frame, "add sp, sp, x16", "ldr x30, [sp], #16", "ret"]


def main():
    callees = json.loads(sys.stdin.readline())["addresses"]["callees"]
    print(json.dumps({"version": 1, "features": ["branches", "loops", "irreducible", "calls"], "ops": OPS}), flush=True)
    assembler = Ks(KS_ARCH_ARM64, KS_MODE_LITTLE_ENDIAN)
    for request in map(json.loads, sys.stdin):
        code, _ = assembler.asm("\n".join(assembly(request["function"], callees)), as_bytes=True)
        print(json.dumps({"id": request["id"], "code": code.hex(), "entry": 0}), flush=True)


if __name__ == "__main__":
    main()
