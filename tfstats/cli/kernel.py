"""Run a notebook with papermill, in a kernel of this very interpreter."""

import asyncio
import io
import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from tfstats.errors import MissingPathError, TfstatsError

_SCRIPT = Path(__file__).with_name("plain_kernel.py")
_LONGEST_SOCKET_FOLDER = 90
_REFUSALS = (TfstatsError.__name__, MissingPathError.__name__)
_SECONDS_TO_STOP = 3  # in which an interrupted load saves what it has read


@dataclass(frozen=True)
class Execution:
    notebook: Any  # as far as it got
    crash: str | None


def execute(
    notebook: Any,
    parameters: dict[str, Any],
    on_progress: Callable[[str], None],
    import_from: Path | None = None,
    *,
    meanwhile: Callable[[], object] = lambda: None,
) -> Execution:
    """Run a notebook. Bad input is a `TfstatsError`, as in the kernel."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    # In a thread, since Ctrl-C can break papermill's event loop in the middle of any step.
    with tempfile.TemporaryDirectory() as private, ThreadPoolExecutor(1) as thread:
        kernel = _Kernel(private, import_from, reads_stdin="-" in parameters.get("logs", ()))
        run = partial(
            papermill.execute_notebook,
            notebook,
            None,  # given a path, papermill would save the notebook before and after each cell
            parameters,
            kernel_name="python3",
            language="python",
            kernel_manager_class=kernel.manager_class(),
            on_notebook_start=kernel.note_ready,
            progress_bar=False,
            stderr_file=_Progress(on_progress),
        )
        try:
            running = thread.submit(run)
            kernel.wait_until_started(running)
            meanwhile()
            crash = _crash_of(running)
        except KeyboardInterrupt:
            kernel.stop()
            raise
    _remove_progress(kernel.notebook)
    return Execution(kernel.notebook, crash)


def _crash_of(running: Future[Any]) -> str | None:
    while not running.done():
        wait([running], timeout=0.2)  # a wait without end can sleep through a Ctrl-C
    try:
        running.result()
    except papermill.PapermillExecutionError as error:
        if error.ename in _REFUSALS:
            raise TfstatsError(error.evalue) from None
        return f"{error.ename}: {error.evalue}"
    except DeadKernelError:
        return "its kernel died, perhaps for lack of memory"
    return None


class _Kernel:
    """The process of `plain_kernel.py`, whichever `python3` kernels are registered."""

    def __init__(self, private: str, import_from: Path | None, *, reads_stdin: bool) -> None:
        self.notebook: Any = None  # once ready: the one whose outputs papermill fills in
        self._private = private
        self._command = [sys.executable, "-P", str(_SCRIPT), private, str(import_from or "")]
        self._stdin = 0 if reads_stdin else None
        self._provisioner: Any = None  # once the process exists
        self._is_ready = self._is_stopped = False
        self._has_ended = threading.Event()

    def manager_class(self) -> type[AsyncKernelManager]:
        kernel = self

        class Manager(AsyncKernelManager):
            def __init__(self, **options: Any) -> None:
                if os.name == "posix" and len(kernel._private) < _LONGEST_SOCKET_FOLDER:
                    options |= {"transport": "ipc", "ip": f"{kernel._private}/kernel"}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

            def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
                return [*kernel._command, "-f", self.connection_file, *(extra_arguments or ())]

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                await super().start_kernel(**options, stdin=kernel._stdin)
                kernel._provisioner = self.provisioner
                if kernel._is_stopped:
                    await kernel._provisioner.kill()

            async def cleanup_resources(self, restart: bool = False) -> None:  # type: ignore[override]
                await super().cleanup_resources(restart)
                kernel._has_ended.set()

        return Manager

    def wait_until_started(self, running: Future[Any]) -> None:
        """Until then papermill has its own imports to make."""
        while not (self._provisioner or running.done()):
            wait([running], timeout=0.05)

    def note_ready(self, notebook: Any) -> None:
        self.notebook = notebook
        self._is_ready = True  # before this, an interrupt would print a traceback

    def stop(self) -> None:
        """Interrupt a notebook that runs, and then kill its kernel, even one yet to start."""
        self._is_stopped = True
        with suppress(OSError):
            if self._is_ready:
                asyncio.run(self._provisioner.send_signal(signal.SIGINT))
                self._has_ended.wait(_SECONDS_TO_STOP)
            if self._provisioner:
                asyncio.run(self._provisioner.kill())


class _Progress(io.StringIO):
    """Takes the kernel's standard error, and passes on the loader's progress bar."""

    def __init__(self, on_progress: Callable[[str], None]) -> None:
        super().__init__()
        self._on_progress = on_progress

    def write(self, text: str) -> int:
        newest = text.rstrip("\n").rpartition("\r")[2]
        if _is_progress(newest):
            self._on_progress(newest.strip())
        return len(text)


def _remove_progress(notebook: Any) -> None:
    """The bar is over, and JupyterLab would show it as a red stripe."""
    for cell in notebook.cells:
        for output in list(cell.get("outputs", ())):
            if output.get("name") == "stderr" and _is_progress(output.text):
                cell.outputs.remove(output)


def _is_progress(text: str) -> bool:
    """Whether some output only draws the loader's progress bar, or wipes it."""
    return all(line.startswith("Reading logs") or not line.strip() for line in text.splitlines())
