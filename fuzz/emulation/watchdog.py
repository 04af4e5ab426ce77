"""Interrupts an engine that runs for long. Counting instructions instead would double the time of every run."""

import os
import threading
import time

import unicorn

_PATIENCE_SECONDS = 0.02
_IDLE_ROUNDS = 5


class Watchdog:
    """Its thread lives only while there are runs."""

    def __init__(self) -> None:
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._awake = False
        self._runs = 0
        self._running: unicorn.Uc | None = None

    def run(self, engine: unicorn.Uc, start: int, stop: int) -> None:
        """Like `emu_start`, but it may return early."""
        if self._process != os.getpid():  # threads do not survive a fork
            self._start_afresh()
        try:
            with self._lock:
                self._runs += 1
                self._running = engine
                if not self._awake:
                    threading.Thread(target=self._watch, name="regfuzz watchdog", daemon=True).start()
                    self._awake = True
            engine.emu_start(start, stop)
        finally:
            with self._lock:
                self._running = None

    def _watch(self) -> None:
        idle = 0
        while True:
            runs = self._runs
            time.sleep(_PATIENCE_SECONDS)
            with self._lock:
                idle = idle + 1 if self._runs == runs else 0
                if idle and self._running is not None:
                    self._running.emu_stop()
                elif idle >= _IDLE_ROUNDS:
                    self._awake = False
                    return
