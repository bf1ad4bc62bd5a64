"""Where a job's shell is, by the `cd` commands that its log echoes."""

import posixpath

# Before a directory that `cd` gave in full. Its start is the checkout, which may differ by job.
CHECKED_OUT = "…"


class Shell:
    """A trace does not show where a subshell ends, so it is taken to end with the engine's work."""

    def __init__(self) -> None:
        self.directory = "."
        self._before = "."
        self._engine_has_run = False

    def cd(self, target: str | None, *, opens_step: bool) -> None:
        """Follow a `cd`, or with no target a `popd`. Each CI step starts where the job did."""
        target = _plain(target or "-")
        if opens_step:
            self.directory = self._before = "."
        if target == "-" or "$" in target:  # a variable that was not expanded leads anywhere
            self.directory = self._before
        elif target.startswith(("/", "~")) or target[1:2] == ":":
            self.directory = f"{CHECKED_OUT}/{target.lstrip('/')}"
        elif target.startswith(".."):
            self.directory = posixpath.normpath(f"{self.directory}/{target}")
        else:
            if not self._engine_has_run:
                self._before = "." if self.directory.startswith(CHECKED_OUT) else self.directory
            self.directory = posixpath.normpath(f"{self._before}/{target}")
        self._engine_has_run = False

    def note_engine(self) -> None:
        self._engine_has_run = True

    def place(self, chdir: str = "") -> str | None:
        """Where an engine runs that is given this `-chdir`; None for where the job began."""
        path = _plain(chdir)
        if path == "." or "$" in path:
            path = self.directory
        elif not self.directory.startswith(CHECKED_OUT):
            path = posixpath.normpath(posixpath.join(self.directory, path))
        return None if path == "." else path


def _plain(path: str) -> str:
    return posixpath.normpath(path.strip("\"'").replace("\\", "/"))
