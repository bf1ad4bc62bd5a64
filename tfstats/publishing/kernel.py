"""Run a notebook with papermill, in a kernel of this very interpreter."""

import io
import logging
import os
import tempfile
from collections.abc import Callable
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from tfstats.errors import MissingPathError, TfstatsError

_LONGEST_SOCKET_FOLDER = 90
_REFUSALS = (TfstatsError.__name__, MissingPathError.__name__)


def execute(
    notebook: Any, parameters: dict[str, Any], on_progress: Callable[[str], None]
) -> tuple[Any, str | None]:
    """The executed notebook, as far as it got, and why it crashed if it did.

    Bad input is a `TfstatsError`, as in the kernel.
    """
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    started = [notebook]  # papermill fills in a copy, and does not return it after a crash
    crash = None
    with tempfile.TemporaryDirectory() as sockets:
        try:
            papermill.execute_notebook(
                notebook,
                None,
                parameters,
                kernel_name="python3",
                language="python",
                kernel_manager_class=_own_kernel(sockets, "-" in parameters.get("logs", ())),
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=_Progress(on_progress),
                on_notebook_start=lambda notebook: started.append(notebook),
            )
        except papermill.PapermillExecutionError as error:
            if error.ename in _REFUSALS:
                raise TfstatsError(error.evalue) from None
            crash = f"{error.ename}: {error.evalue}"
        except DeadKernelError:
            crash = "its kernel died, perhaps for lack of memory"
    return started[-1], crash


def _own_kernel(sockets: str, reads_stdin: bool) -> type[AsyncKernelManager]:
    """A manager that starts this interpreter, whichever `python3` kernels are registered."""

    class OwnKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            if os.name == "posix" and len(sockets) < _LONGEST_SOCKET_FOLDER:
                options |= {"transport": "ipc", "ip": f"{sockets}/kernel"}
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, stdin=0 if reads_stdin else None)

    return OwnKernel


class _Progress(io.StringIO):
    """Takes the kernel's standard error, and passes on the loader's progress bar."""

    def __init__(self, on_progress: Callable[[str], None]) -> None:
        super().__init__()
        self._on_progress = on_progress

    def write(self, text: str) -> int:
        newest = text.rstrip("\n").rpartition("\r")[2]
        if newest.startswith("Reading logs") or not newest.strip():
            self._on_progress(newest.strip())
        return len(text)
