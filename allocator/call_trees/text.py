"""The text form of a call tree."""

from collections.abc import Iterator, Sequence

from regfuzz.allocator.call_trees.macros import (
    IN,
    IN_OUT,
    MACROS,
    OUT,
    SLOT_IN,
    SLOT_OUT,
    SPARE,
    VECTOR_IN,
    VECTOR_OUT,
    WORD,
    Kind,
    Macros,
)
from regfuzz.allocator.call_trees.tree import (
    CONTROLS,
    FEATURES,
    MAX_DEPTH,
    MAX_DISTANCE,
    MAX_STEPS,
    SCRATCH_INTEGERS,
    SCRATCH_VECTORS,
    STATE,
    CallTree,
    Input,
    Step,
    Steps,
    is_vector,
)
from regfuzz.allocator.call_trees.validator import InvalidTree, validate
from regfuzz.allocator.scratch.names import canonical
from regfuzz.allocator.source import Line

MAX_INPUTS = 64
MAX_MACROS = 1000

KINDS = {
    "in": IN,
    "out": OUT,
    "in-out": IN_OUT,
    "spare": SPARE,
    "vector-in": VECTOR_IN,
    "vector-out": VECTOR_OUT,
    "slot-in": SLOT_IN,
    "slot-out": SLOT_OUT,
}
"""The operands on a `macro` line, besides ranges of numbers such as 0..63."""
_WORDS = {kind: word for word, kind in KINDS.items()}
RESERVED_WORDS = frozenset(
    [
        *CONTROLS,
        *MACROS,
        "scratch",
        "features",
        "distance",
        "input",
        "macro",
        "regfuzz",
        "target",
        "via",
        "case",
        "finding",
    ]
)


def write_tree(tree: CallTree) -> str:
    lines = [" ".join(["scratch", *tree.scratch])]
    if tree.features:
        lines.append(" ".join(["features", *tree.features]))
    if tree.distance:
        lines.append(f"distance {tree.distance:#x}")
    for name, kinds in tree.declared:
        words = (_WORDS.get(kind) or f"{kind.lowest}..{kind.highest:#x}" for kind in kinds)
        lines.append(f"macro {name} {', '.join(words)}".rstrip())
    if tree.inputs != ((),):
        lines += [" ".join(["input", *(f"{name}={value:#x}" for name, value in given)]) for given in tree.inputs]
    return "\n".join([*lines, *_write_steps(tree.steps, ""), ""])


def _write_steps(steps: Steps, indent: str) -> Iterator[str]:
    for step in steps:
        if not CONTROLS.get(step.op):
            yield f"{indent}{step}"
            continue
        yield f"{indent}{step} {{"
        yield from _write_steps(step.body, indent + "  ")
        if step.otherwise:
            yield f"{indent}}} else {{"
            yield from _write_steps(step.otherwise, indent + "  ")
        yield f"{indent}}}"


def read_tree(lines: Sequence[Line], macros: Macros = MACROS) -> CallTree:
    """Parse and validate. Raises `InputError`."""
    tree = CallTree(())
    inputs: list[Input] = []
    settings = set()
    code = []
    for line in lines:
        if line.keyword in settings:
            raise line.error(f"'{line.keyword}' is given twice")
        if line.keyword == "input":
            inputs.append(_read_input(line))
            if len(inputs) > MAX_INPUTS:
                raise line.error(f"a tree has at most {MAX_INPUTS} inputs")
        elif line.keyword == "macro":
            tree = _with_macro(tree, line)
        elif line.keyword in ("scratch", "features", "distance"):
            settings.add(line.keyword)
            tree = _with_setting(tree, line)
        else:
            code.append(line)
    steps, step_lines = _read_steps(code)
    tree = tree._replace(steps=steps, inputs=tuple(inputs) or ((),))
    try:
        validate(tree, macros)
    except InvalidTree as error:
        raise step_lines[error.number - 1].error(error.cause) from None
    return tree


def _with_macro(tree: CallTree, line: Line) -> CallTree:
    name, *words = line.words or [""]
    if not name.isidentifier() or name in RESERVED_WORDS or name in dict(tree.declared):
        raise line.error(f"'{name[:40]}' is not a new name for a macro")
    if len(tree.declared) == MAX_MACROS:
        raise line.error(f"a tree declares at most {MAX_MACROS} macros")
    kinds = []
    for word in words:
        lowest, dots, highest = word.partition("..")
        if word not in KINDS and not dots:
            raise line.error(f"expected {', '.join(KINDS)} or a range such as 0..63, got '{word[:40]}'")
        bounds = [line.integer(bound, 0, WORD) for bound in (lowest, highest) if dots]
        kinds.append(Kind("number", lowest=bounds[0], highest=bounds[1]) if dots else KINDS[word])
    return tree._replace(declared=(*tree.declared, (name, tuple(kinds))))


def _with_setting(tree: CallTree, line: Line) -> CallTree:
    if line.keyword == "distance":
        return tree._replace(distance=line.integer(" ".join(line.words), -MAX_DISTANCE, MAX_DISTANCE))
    if line.keyword == "features":
        for word in line.words:
            if word not in FEATURES:
                raise line.error(f"unknown feature '{word[:40]}': expected {' or '.join(FEATURES)}")
        return tree._replace(features=tuple(line.words))
    scratch = tuple(map(canonical, line.words))
    for index, register in enumerate(scratch):
        if register not in SCRATCH_INTEGERS + SCRATCH_VECTORS:
            raise line.error(f"'{register[:40]}' cannot be scratch: expected x4 to x17, x19 to x27 or q4 to q31")
        if register in scratch[:index]:
            raise line.error(f"{register} is listed twice")
    return tree._replace(scratch=scratch)


def _read_input(line: Line) -> Input:
    values = {}
    for word in " ".join(line.words).replace(" =", "=").replace("= ", "=").split():
        name, _, value = word.partition("=")
        if name not in STATE or name in values:
            raise line.error(f"expected NAME=VALUE, with each of {', '.join(STATE)} at most once; got '{word[:40]}'")
        highest = 2**128 - 1 if is_vector(name) else WORD
        values[name] = line.integer(value, -(highest + 1) // 2, highest) & highest
    return tuple(values.items())


def _read_step(line: Line) -> Step:
    op, *words = line.text.removesuffix("{").replace(",", " ").split() or ["{"]
    if op in CONTROLS and bool(CONTROLS[op]) != line.text.endswith("{"):
        raise line.error(f"{op} needs a body in {{ }}" if CONTROLS[op] else f"{op} has no body")
    if op not in CONTROLS and line.text.endswith("{"):
        raise line.error(f"'{op[:40]}' is no step that has a body")
    operands = [word[:40] if word[0].isalpha() else line.integer(word, -(2**63), WORD) & WORD for word in words]
    return Step(op, tuple(operands))


def _read_steps(lines: Sequence[Line]) -> tuple[Steps, list[Line]]:
    """The steps, and the line of each."""
    step_lines = []
    current: list[Step] = []
    unclosed: list[tuple[Line, Step, list[Step], str]] = []  # and the steps before it, and the body being read
    for line in lines:
        closing = line.text.replace(" ", "")
        if closing in ("}", "}else{"):
            if not unclosed:
                raise line.error("this } closes nothing")
            opening, step, siblings, part = unclosed.pop()
            step = step._replace(body=tuple(current)) if part == "body" else step._replace(otherwise=tuple(current))
            if closing == "}":
                siblings.append(step)
                current = siblings
            elif part == "body" and CONTROLS[step.op] == 2:
                unclosed.append((opening, step, siblings, "otherwise"))
                current = []
            else:
                raise line.error("only if and attempt have an else, and only one")
            continue
        step = _read_step(line)
        step_lines.append(line)
        if len(step_lines) > MAX_STEPS:
            raise line.error(f"a tree has at most {MAX_STEPS} steps")
        if not CONTROLS.get(step.op):
            current.append(step)
        elif len(unclosed) == MAX_DEPTH:
            raise line.error(f"a tree is at most {MAX_DEPTH} levels deep")
        else:
            unclosed.append((line, step, current, "body"))
            current = []
    if unclosed:
        raise unclosed[-1][0].error("this { is never closed")
    return tuple(current), step_lines
