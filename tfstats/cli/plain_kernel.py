"""A Jupyter kernel that nothing on the machine can configure. `kernel.py` starts it as a script.

Its first argument is a private folder, and its second one that the notebook may import from.
"""

import atexit
import contextlib
import gc
import os
import sys
from pathlib import Path
from typing import Any

from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp


class PromptKernel(IPythonKernel):
    def _process_children(self) -> list[Any]:
        """The processes to end and wait for. The workers' trackers end only after this one."""
        children = super()._process_children()  # type: ignore[no-untyped-call]
        return [child for child in children if "resource_tracker" not in str(child.cmdline())]


class PlainKernel(IPKernelApp):
    def load_config_file(self, *_: object, **__: object) -> None:
        """Read no IPython profile, neither the user's nor the system's."""

    def init_code(self) -> None:
        """Run no startup file."""

    def init_path(self) -> None:
        """Leave the working folder off the path."""


def main(private: str, beside_notebook: str, *arguments: str) -> None:
    gc.set_threshold(100_000)  # imports and tables make many objects, and little garbage
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # slow to load, and never attached
    os.environ["IPYTHONDIR"] = private
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    # matplotlib reads only the first matplotlibrc that it finds, and looks here first.
    with contextlib.chdir(private):
        Path("matplotlibrc").touch()
        import matplotlib  # noqa: F401
    if beside_notebook:
        sys.path.append(beside_notebook)  # last, so that it can hide no library
    atexit.register(gc.freeze)  # a last search of the tables for garbage takes half a second
    PlainKernel.launch_instance(list(arguments), kernel_class=PromptKernel, log_level="CRITICAL")


if __name__ == "__main__":
    main(*sys.argv[1:])
