"""Mutation testing of allocator/, with the fuzzer alone as the test. It writes the last section of reports/zoo.md.

    pip install cosmic-ray && python benchmarks/mutation.py

Cosmic Ray makes the mutants. Verdicts are kept in reports/runs/mutation.json, so that a second run hunts only what is
new; delete that file to start afresh.
"""

import hashlib
import json
import multiprocessing
import resource
import tomllib
from collections import Counter
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import click
from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

from regfuzz.fuzz.zoo.fault import Fault, plant
from regfuzz.fuzz.zoo.scoreboard import MUTATION_HEADING

ROOT = Path(__file__).parent.parent
FIRST_SECONDS, SECOND_SECONDS = 3, 60
_ALLOCATORS = ("linear-scan", "graph-coloring", "ssa-spill")
SCOPE = {
    "linear_scan/*.py": ("linear-scan",),
    "graph_coloring/*.py": ("graph-coloring",),
    "ssa_spill/*.py": ("ssa-spill",),
    "common/*.py": _ALLOCATORS,
    "ir/cfg.py": _ALLOCATORS,
    "ir/ops/*.py": ("linear-scan",),
    "aarch64/*.py": ("linear-scan",),
    "scratch/[ehmp]*.py": ("pool", "emitter"),
}
"""The code under test, and the targets that run it. The rest of allocator/ is text forms, or part of the oracles."""
_TEXT_FORMS = ("history.py",)


class Site(NamedTuple):
    rank: bytes
    """A hash of the line and the change. The sample is the lowest, so that it survives edits elsewhere."""
    path: Path
    line: int
    operator: str
    occurrence: int
    targets: tuple[str, ...]


def _sites() -> Iterator[Site]:
    names = [name for name in plugins.operator_names() if not plugins.get_operator(name).arguments()]
    for pattern, targets in SCOPE.items():
        for path in (path for path in sorted((ROOT / "allocator").glob(pattern)) if path.name not in _TEXT_FORMS):
            source = path.read_text()
            lines, nodes = source.splitlines(), list(ast_nodes(get_ast(source)))
            for name in names:
                operator = plugins.get_operator(name)()
                seen = Counter[str]()
                places = (start for node in nodes for start, _ in operator.mutation_positions(node))
                for occurrence, (line, _) in enumerate(places):
                    label = f"{path.name} {lines[line - 1].strip()} {name}"
                    seen[label] += 1
                    rank = hashlib.sha256(f"{label} {seen[label]}".encode()).digest()
                    yield Site(rank, path, line, name, occurrence, targets)


def _mutant(site: Site) -> Fault:
    source = site.path.read_text()
    mutated = mutate_code(source, plugins.get_operator(site.operator)(), site.occurrence)
    module = ".".join(["regfuzz", *site.path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__")
    old, new = (text.splitlines()[site.line - 1].strip() for text in (source, mutated))
    return Fault(site.rank.hex()[:8], "", " ".join(site.targets), module, source, mutated, f"{old}\n{new}")


def _hunt(mutant: Fault, seconds: int, answer: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds + 15, seconds + 15))
    plant(mutant)
    try:
        from regfuzz.fuzz.running.drawing import dedicate_process
        from regfuzz.fuzz.targets.selection import named_targets
        from regfuzz.fuzz.zoo.hunt import Hunt

        targets = [target for name in mutant.target.split() for target in named_targets(name)]
    except Exception:
        answer.send("does not import")
        return
    dedicate_process()
    try:
        _, failure = Hunt(targets, seed=seconds).next_failure(seconds)
    except Exception:
        answer.send("stops the run")
    else:
        answer.send("survives" if failure is None else "found")


def _verdict(mutant: Fault, seconds: int) -> str:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "capstone", "hypothesis.strategies", "keystone", "unicorn"])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_hunt, args=(mutant, seconds, sender))
    process.start()
    sender.close()
    try:
        verdict: str = receiver.recv()
    except EOFError:
        verdict = "stops the run"
    process.join()
    return verdict


def _section(verdicts: dict[str, str], population: int, missed: list[Fault]) -> str:
    count = Counter(verdicts.values())
    caught = count["found"] + count["stops the run"]
    rows = [
        ("a finding", count["found"]),
        ("breaks the generator or an oracle, which ends the run with an error", count["stops the run"]),
        ("**missed**", len(missed)),
        ("harmless: the same behaviour", count["same"]),
        ("harmless: right code that differs, or slower allocation", count["slower"]),
        ("does not import, and so is not counted", count["does not import"]),
    ]
    lines = [
        MUTATION_HEADING,
        "",
        f"{caught} of {caught + len(missed)} harmful mutants ({caught / (caught + len(missed)):.1%}) are caught.",
        "",
        "| mutant | count |",
        "|---|--:|",
        *(f"| {what} | {number} |" for what, number in rows),
        "",
        f"Made by `python benchmarks/mutation.py`, from {len(verdicts)} of Cosmic Ray's {population:,} mutants",
        "of the allocators, their shared parts, the CFG analyses, the ops, the lowering, the pool and the emitter.",
        "The text forms, the validator and the machine description are left out: fuzzing does not run them, or the",
        f"oracles rest on them. The only test is a run with the default strategies for {FIRST_SECONDS} CPU seconds.",
        "Survivors are model-labelled, each with its reason, in `benchmarks/harmless_mutants.toml`. One that is not",
        f"labelled harmless gets {SECOND_SECONDS} s more, and then counts as missed.",
    ]
    for mutant in missed:
        old, new = mutant.summary.split("\n")
        lines += (
            "",
            f"Missed, in `{mutant.module.removeprefix('regfuzz.')}`:",
            "",
            "```diff",
            f"-{old}",
            f"+{new}",
            "```",
        )
    return "\n".join(lines) + "\n"


@click.command()
@click.option("--sample", default=200, show_default=True, help="How many mutants.")
@click.option("--first-only", is_flag=True, help="Only list the survivors of the first hunt, to label them.")
def main(sample: int, first_only: bool) -> None:
    sites = sorted(_sites())
    labels = tomllib.loads(Path(__file__).with_name("harmless_mutants.toml").read_text())
    store = ROOT / "reports" / "runs" / "mutation.json"
    store.parent.mkdir(parents=True, exist_ok=True)
    known = json.loads(store.read_text()) if store.exists() else {}
    verdicts, missed = {}, []
    for site in sites[:sample]:
        mutant = _mutant(site)
        label = next((kind for kind, reasons in labels.items() if mutant.name in reasons), None)
        for seconds in (FIRST_SECONDS,) if label or first_only else (FIRST_SECONDS, SECOND_SECONDS):
            key = f"{mutant.name} {seconds}"
            known[key] = verdict = known.get(key) or _verdict(mutant, seconds)
            store.write_text(json.dumps(known, indent=0))
            if verdict != "survives":
                break
        verdicts[mutant.name] = label if label and verdict == "survives" else verdict
        if verdicts[mutant.name] == "survives":
            missed.append(mutant)
            click.echo(f"{mutant.name} {site.path.relative_to(ROOT)}:{site.line}\n{mutant.summary}\n")
    if not first_only:
        report = ROOT / "reports" / "zoo.md"
        zoo = report.read_text().partition(MUTATION_HEADING)[0].rstrip() if report.exists() else "# The fault zoo"
        report.write_text(f"{zoo}\n\n{_section(verdicts, len(sites), missed)}")


if __name__ == "__main__":
    main()
