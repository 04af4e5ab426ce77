"""The folder that goes with a bug report to a compiler's makers."""

import shlex
from pathlib import Path

from regfuzz.fuzz.compilers.compiler import Compiler
from regfuzz.fuzz.finding import Finding
from regfuzz.strategies.programs.case import Case


def portable_command(compiler: Compiler, case: Case) -> str:
    """The compiler's command, to be run in the folder of a bundle."""
    format = compiler.format
    program, *arguments = compiler.command(case.settings, Path(format.source_name), Path(format.output_name))
    return shlex.join([*compiler.as_typed(program), *arguments])


def write_bundle(
    folder: Path, compiler: Compiler, case: Case, finding: Finding, notes: list[str], listing: str
) -> None:
    """`listing` is the machine code; empty if the compiler gave none."""
    files = {compiler.format.source_name: compiler.source([case]), **compiler.support_files()}
    quoted = [finding.message, *finding.details, "", *notes]
    sections = [
        f"# {finding.kind} on AArch64",
        "\n".join(f"    {line}".rstrip() for line in quoted),
        f"## Compile\n\n    {portable_command(compiler, case)}",
    ]
    if listing:
        files["code.txt"] = listing
        sections.append("code.txt lists the machine code. The compiler's output is linked at offset 0.")
        if driver := compiler.format.driver:
            files[driver.file_name] = driver.write(case)
            sections.append(f"## Run\n\n{driver.usage}")
    files["README.md"] = "\n\n".join(sections) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
