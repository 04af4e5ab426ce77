"""What the protocols share: the greeting, numbered requests, and a restart after any failure."""

import json
import os
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from regfuzz.allocator.source import InputError
from regfuzz.fuzz.external.process import Process, excerpt
from regfuzz.fuzz.finding import Found
from regfuzz.fuzz.own.reading import reading, text

VERSION = 1
SHORTEST_START_UP = 5.0
"""Seconds that a command may take over its greeting, however short the timeout."""

Declaration = TypeVar("Declaration")
Answer = dict[str, Any]


class Session(Generic[Declaration]):
    """The command is started when it is first needed, and anew in a forked process."""

    def __init__(
        self, role: str, command: str, declare: Callable[[Answer], Declaration], facts: Mapping[str, Any] | None = None
    ) -> None:
        """`declare` reads the answer to the greeting. `facts` are further fields of the greeting."""
        self._what, self._command, self._declare = f"the {role}", command, declare
        self._greeting = {"regfuzz": VERSION, "role": role, **(facts or {})}
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"cannot split the {role}'s command into words: {error}") from None
        if not self._words:
            raise InputError(f"the {role}'s command is empty")
        self._folder = Path.cwd()
        self._process: Process | None = None
        self._declaration: Declaration | None = None
        self._requests = 0

    def declaration(self, timeout: float) -> Declaration:
        """What the command says that it takes. Raises `InputError` if it cannot be started or greeted."""
        if self._declaration is None:
            self._running(timeout)
        assert self._declaration is not None
        return self._declaration

    def ask(self, request: Mapping[str, Any], timeout: float) -> Answer:
        """The fields of the answer, less its `id`. Raises `Found` for an `error`, and if there is no proper answer."""
        process = self._running(timeout)
        self._requests += 1
        try:
            answer = self._exchange(process, {"id": self._requests, **request}, timeout)
            if (number := answer.pop("id", None)) != self._requests or isinstance(number, bool):
                problem = "has no `id`" if number is None else "has another `id` than the request"
                raise Found("malformed", f"the answer of {self._what} {problem}", "id", process.log)
        except BaseException:
            self._stop()
            raise
        if "error" in answer:
            with reading("the answer's error"):
                error = text(answer["error"])
            raise Found("crash", f"{self._what} reports an error: {error}", re.sub(r"\d+", "_", error), process.log)
        return answer

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
        self._process = None

    def _running(self, timeout: float) -> Process:
        if self._process is not None and self._process.owner == os.getpid():
            return self._process
        try:
            self._process = process = Process(self._words, self._folder, self._what)
        except OSError as error:
            hint = f"; did you mean ./{self._words[0]}?" * (
                "/" not in self._words[0] and os.path.isfile(self._folder / self._words[0])
            )
            raise InputError(f"cannot run {self._words[0]}: {error.strerror}{hint}") from None
        try:
            try:
                self._declaration = self._greet(process, max(timeout, SHORTEST_START_UP))
            except BaseException:
                self._stop()
                raise
        except (Found, InputError) as error:
            lines = [error.finding.message, *error.finding.details] if isinstance(error, Found) else [str(error)]
            raise InputError(f"`{self._command}` fails its first exchange: " + "\n".join(lines)) from None
        return process

    def _greet(self, process: Process, timeout: float) -> Declaration:
        answer = self._exchange(process, self._greeting, timeout)
        with reading("its greeting"):
            if "error" in answer:
                raise InputError(text(answer["error"]))
            if "version" not in answer:
                raise InputError(f'it must answer the greeting with a line such as {{"version": {VERSION}}}')
            if (version := answer.pop("version")) != VERSION or isinstance(version, bool):
                raise InputError(f"it speaks version {version!r:.20}, and this regfuzz speaks version {VERSION}")
            return self._declare(answer)

    def _exchange(self, process: Process, request: Mapping[str, Any], timeout: float) -> Answer:
        output = process.exchange(json.dumps(request, separators=(",", ":")).encode() + b"\n", timeout)
        line, _, rest = output.partition(b"\n")
        try:
            answer = json.loads(line)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            problem = f"wrote {excerpt(line)}, which is not a JSON object on one line; logs belong on standard error"
            raise Found("malformed", f"{self._what} {problem}", "not JSON", process.log)
        if rest:
            raise Found("malformed", f"{self._what} wrote {excerpt(rest)} after its answer", "not JSON", process.log)
        return {key: value for key, value in answer.items() if value is not None}
