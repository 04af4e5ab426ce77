"""A compiler's crash or hang as a finding."""

import re

from regfuzz.fuzz.compilers.running.processes import Ending
from regfuzz.fuzz.finding import Found

_MOST_LINES = 40
_HEADLINES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"bad machine code: [^*\n]*",
        r"internal compiler error: .*",
        r"assertion .*failed.*|UNREACHABLE executed.*",
        r"panicked at .*\n.*|panic: .*",
        r"error: .*",
    )
]
"""What names the cause in a log, most telling first."""
_PASS = re.compile(r"during \w+ pass: (\w+)|Running pass '([^'\n]*)' on function|^# After (.*)", re.MULTILINE)
_PARTICULARS = re.compile(r"(?<![\w.])/\S*/|\b0x[0-9a-f]+\b|\bext\d_\w+|\d+")


def details_of(ending: Ending) -> tuple[str, ...]:
    lines = [line[:300] for line in ending.log.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["..."]
    return ("The compiler wrote:", *lines) if lines else ()


def failure_of(ending: Ending, timeout: float) -> Found:
    if ending.status is None:
        return Found("hang", f"the compiler did not finish within {timeout:g} s", "the compiler", details_of(ending))
    headline = next((match[0] for pattern in _HEADLINES if (match := pattern.search(ending.log))), "")
    headline = " ".join(headline.split())[:200]
    what = str(ending) if ending.status else "wrote no output"
    cause = _PARTICULARS.sub("_", headline)[:100] or what
    # Two segmentation faults differ in nothing else.
    cause += "".join(f" in {''.join(names)}" for names in _PASS.findall(ending.log)[-1:])
    return Found("crash", f"the compiler {what}{f': {headline}' * bool(headline)}", cause, details_of(ending))
