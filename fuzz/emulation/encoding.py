"""Single instructions through Keystone, with a guard against each way in which it fails silently.

Keystone is slow, so it sees each *shape* once: a line with a tab in place of each register number. Its word with
all registers 0 is the base, and a probe with one register at 30 gives the weight of that field. Where Keystone
refuses one of these, as it does `ldp x0, x0` or a high register in a narrow field, it sees every line itself.
"""

import re
import struct
from contextlib import suppress
from functools import cache, lru_cache
from typing import Final

import keystone

_SHAPE_LIMIT: Final = 50_000

# Labels, directives and second statements would slip past the count of instructions and the range check,
# and a number with a leading zero would be read as octal.
_UNSAFE: Final = re.compile(r"[^a-z0-9 ,.#!{}\[\]\n-]|(?<![a-z0-9.])0[0-9]|^[^a-z]", re.MULTILINE)
_REGISTER_NUMBER: Final = re.compile(r"([0-9](?<=[ \[][xwqvdsb].)[0-9]?)\b(?<!3[1-9])(?<![04-9][0-9])")
"""0 to 30. It starts with the digit, which is the quickest to look for."""
_IMMEDIATE: Final = re.compile(r"#[^ ,\]]*")
_NUMBERS: Final = {str(number): number for number in range(31)}

_templates: dict[str, tuple[int | None, tuple[int, ...]]] = {}
"""By shape, the base and the weights. There is no base if register numbers cannot be filled in."""
_weights: dict[str, tuple[int, ...] | None] = {}
"""By shape without its immediates."""


@cache
def _keystone() -> keystone.Ks:
    return keystone.Ks(keystone.KS_ARCH_ARM64, keystone.KS_MODE_LITTLE_ENDIAN)


def keystone_words(lines: list[str]) -> list[int | None]:
    """None for each line that is not exactly one instruction."""
    text = "\n".join(lines)
    if text and text.count("\n") < len(lines) and _UNSAFE.search(text) is None:
        with suppress(keystone.KsError):
            code: bytes | None = _keystone().asm(text, 0, as_bytes=True)[0]
            if code is not None and len(code) == 4 * len(lines):
                return list(struct.unpack(f"<{len(lines)}I", code))
    # Keystone does not say which line it dislikes.
    return [None] if len(lines) == 1 else [keystone_words([line])[0] for line in lines]


def _probe(shape: str) -> tuple[int, ...] | None:
    probes = [shape.replace("\t", "0", n).replace("\t", "30", 1) for n in range(shape.count("\t"))]
    base, *words = keystone_words([probe.replace("\t", "0") for probe in (shape, *probes)])
    if base is None:
        return None
    weights = tuple((word - base) // 30 for word in words if word is not None and (word - base) % 30 == 0)
    return weights if len(weights) == len(words) else None


def _learn(shapes: list[str]) -> None:
    regular = {}
    for shape in shapes:
        form = _IMMEDIATE.sub("#", shape)
        if form not in _weights:
            _weights[form] = _probe(shape)
        if (weights := _weights[form]) is None:
            _templates[shape] = None, (0,) * shape.count("\t")
        else:
            regular[shape] = weights
    bases = keystone_words([shape.replace("\t", "0") for shape in regular])
    _templates.update(zip(regular, zip(bases, regular.values(), strict=True), strict=True))


@lru_cache(maxsize=1024)
def _branch_base(text: str) -> int | None:
    return keystone_words([f"{text} #0"])[0]  # alone, since its target is an address


def encode_branch(head: str) -> int | None:
    """A branch without its label, with an offset of zero. Its register, if it has one, is in the lowest bits."""
    register = _REGISTER_NUMBER.search(head)
    base = _branch_base(_REGISTER_NUMBER.sub("0", head))
    return base if base is None or register is None else base + int(register[0])


def encode(lines: list[str]) -> list[int | None]:
    """The same as `keystone_words`, only faster."""
    text = "\n".join(lines)
    if "\t" in text or text.count("\n") != len(lines) - 1:
        return keystone_words(lines)
    if len(_templates) > _SHAPE_LIMIT:
        _templates.clear()
    parts = _REGISTER_NUMBER.split(text)
    shapes = "\t".join(parts[::2]).split("\n")
    if unknown := [shape for shape in shapes if shape not in _templates]:
        _learn(unknown)
    next_number = map(_NUMBERS.__getitem__, parts[1::2]).__next__
    words: list[int | None] = []
    for shape in shapes:
        base, weights = _templates[shape]
        fields = 0
        for weight in weights:
            fields += weight * next_number()
        words.append(None if base is None else base + fields)
    if None in words:
        irregular = iter(keystone_words([line for line, word in zip(lines, words, strict=True) if word is None]))
        return [next(irregular) if word is None else word for word in words]
    return words
