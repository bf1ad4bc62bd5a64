"""Run a command in the test's own process, with a notebook's cells too, so that no kernel starts.

All else is as in real use: papermill sets the parameters, and IPython gives the outputs.
"""

import base64
import io
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import matplotlib.pyplot as plt
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from IPython.utils.capture import capture_output
from matplotlib_inline.backend_inline import configure_inline_support
from matplotlib_inline.config import InlineBackend
from nbformat.v4 import new_output
from papermill.engines import Engine, papermill_engines
from traitlets.config import Config

from tfstats.cli import kernel, main


def run(*arguments):
    """The status, output and error output of `tfstats ARGUMENTS`."""
    out, err = io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        patch.setattr(sys, "argv", ["tfstats", *map(str, arguments)])
        patch.setenv("COLUMNS", "400")
        patch.setattr(papermill_engines, "get_engine", lambda name=None: InProcess)
        patch.setattr(kernel, "_Manager", NoKernel)
        with pytest.raises(SystemExit) as stop:
            main()
    return stop.value.code, out.getvalue(), err.getvalue()


class NoKernel(kernel._Manager):
    def start_kernel(self, **_):
        """The cells run here."""

    def close(self, *, at_once):
        """Nothing was started."""


class InProcess(Engine):
    @classmethod
    def execute_managed_notebook(cls, nb_man, kernel_name, on_notebook_start, **_):
        on_notebook_start(notebook=nb_man.nb)
        with fresh_shell() as shell:
            for cell in nb_man.nb.cells:
                if cell.cell_type == "code":
                    cell.outputs = outputs_of(cell.source, shell)
                    if any(output.output_type == "error" for output in cell.outputs):
                        break


class Shell(InteractiveShell):
    def enable_gui(self, gui=None):
        """Inline charts need no event loop."""

    def display_last_value(self, value):
        if value is not None and not self.displayhook.quiet():  # as after a semicolon
            display(value)


@contextmanager
def fresh_shell():
    """An IPython that leaves the process as it found it."""
    with pytest.MonkeyPatch.context() as patch, plt.rc_context():
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])
        patch.setattr("atexit.register", lambda function, *_, **__: function)
        shell = Shell.instance(config=Config({"HistoryManager": {"enabled": False}}))
        shell.display_trap.hook = shell.display_last_value
        try:
            yield shell
        finally:
            plt.uninstall_repl_displayhook()
            configure_inline_support(shell, "Agg")
            InlineBackend.clear_instance()
            Shell.clear_instance()
            plt.close("all")
            plt.switch_backend("Agg")


def outputs_of(source, shell):
    with capture_output() as captured:
        error = shell.run_cell(source, store_history=True)
    error = error.error_before_exec or error.error_in_exec
    if error:
        traceback = captured.stdout.splitlines()
        return [
            new_output("error", ename=type(error).__name__, evalue=str(error), traceback=traceback)
        ]
    printed = [new_output("stream", text=captured.stdout)] if captured.stdout else []
    return printed + [
        new_output("display_data", encoded(shown.data), metadata=shown.metadata)
        for shown in captured.outputs
    ]


def encoded(data):
    """As a kernel sends it, with pictures in base64."""
    return {
        mime: base64.b64encode(value).decode() if isinstance(value, bytes) else value
        for mime, value in data.items()
    }
