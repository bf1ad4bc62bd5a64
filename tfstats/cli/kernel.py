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
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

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
    # In a thread, since Ctrl-C can break papermill's event loop in the middle of any step.
    with tempfile.TemporaryDirectory() as private, ThreadPoolExecutor(1) as thread:
        kernel = _Kernel(private, import_from)
        try:
            running = thread.submit(kernel.run, notebook, parameters, on_progress)
            # Until the kernel is ready, that thread has imports of its own to make.
            while not (kernel.is_ready or running.done()):
                wait([running], timeout=0.05)
            meanwhile()
            while not running.done():
                wait([running], timeout=0.2)  # a wait without end can sleep through a Ctrl-C
        except KeyboardInterrupt:
            kernel.stop()
            raise
    execution = running.result()
    _remove_progress(execution.notebook)
    return execution


class _Manager(KernelManager):
    """Starts `plain_kernel.py`, whichever `python3` kernels are registered."""

    def __init__(self, private: str, import_from: Path | None) -> None:
        super().__init__(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.AsyncKernelClient",  # which papermill needs
        )
        if os.name == "posix" and len(private) < _LONGEST_SOCKET_FOLDER:
            self.transport, self.ip = "ipc", f"{private}/kernel"
        self._command = [sys.executable, "-P", str(_SCRIPT), private, str(import_from or "")]
        self._clients = ExitStack()

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        return [*self._command, "-f", self.connection_file, "--HistoryManager.enabled=False"]

    def client(self, **options: Any) -> Any:
        client = super().client(**options)
        self._clients.callback(client.stop_channels)
        return client

    def close(self, *, at_once: bool) -> None:
        """papermill leaves this to whoever started the kernel."""
        with self._clients:
            self.shutdown_kernel(now=at_once or not self.is_alive())


class _Kernel:
    """One run of a notebook, which another thread may stop."""

    def __init__(self, private: str, import_from: Path | None) -> None:
        self._manager = _Manager(private, import_from)
        self._process: Any = None  # once it exists
        self._executed: Any = None  # once ready: the notebook whose outputs papermill fills in
        self._is_stopped = False
        self._has_ended = threading.Event()

    @property
    def is_ready(self) -> bool:
        return self._executed is not None

    def run(
        self, notebook: Any, parameters: dict[str, Any], on_progress: Callable[[str], None]
    ) -> Execution:
        reads_stdin = "-" in parameters.get("logs", ())
        self._manager.start_kernel(stdin=0 if reads_stdin else None)
        self._process = self._manager.provisioner
        try:
            crash = None if self._is_stopped else self._crash_of(notebook, parameters, on_progress)
        finally:
            self._manager.close(at_once=not self.is_ready)
            self._has_ended.set()
        return Execution(self._executed, crash)

    def _crash_of(
        self, notebook: Any, parameters: dict[str, Any], on_progress: Callable[[str], None]
    ) -> str | None:
        """Run the cells, and say what ended them early, if anything did."""
        # These are slow to import, so that is done while the kernel starts.
        import papermill
        from nbclient.exceptions import DeadKernelError

        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        try:
            papermill.execute_notebook(
                notebook,
                None,  # given a path, papermill would save the notebook before and after each cell
                parameters,
                kernel_name="python3",
                language="python",
                km=self._manager,
                on_notebook_start=self._note_ready,
                progress_bar=False,
                stderr_file=_Progress(on_progress),
            )
        except papermill.PapermillExecutionError as error:
            if error.ename in _REFUSALS:
                raise TfstatsError(error.evalue) from None
            return f"{error.ename}: {error.evalue}"
        except DeadKernelError:
            return "its kernel died, perhaps for lack of memory"
        return None

    def _note_ready(self, notebook: Any) -> None:
        self._executed = notebook

    def stop(self) -> None:
        """Interrupt a notebook that runs, and then kill its kernel, even one yet to start."""
        self._is_stopped = True
        with suppress(OSError):
            if self.is_ready:  # before this, an interrupt would print a traceback
                asyncio.run(self._process.send_signal(signal.SIGINT))
                self._has_ended.wait(_SECONDS_TO_STOP)
            if self._process:
                asyncio.run(self._process.kill())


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
