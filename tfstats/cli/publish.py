"""Run a report's notebook once, write its files, and say what it found."""

import itertools
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

from tfstats.cli import kernel, notebook_file, terminal
from tfstats.common import resources
from tfstats.common.formats import list_in_words
from tfstats.common.result import Result
from tfstats.common.safety import markdown_text
from tfstats.errors import TfstatsError

_BESIDE_THE_PAGE = {
    "weekly": {"weekly.md"},
    "investigation": set(),
    "upgrade": {"upgrade.json", "upgrade.md"},
}


@dataclass
class Publication:
    report: str  # the bundled notebook's name, which the files take
    folder: Path
    own_notebook: Path | None
    title: str | None

    def publish(self, parameters: dict[str, Any], fail_on: Sequence[str] = ()) -> None:
        """Write the files, and exit 1 if one of the `fail_on` gates trips."""
        executed = self._execute(parameters)
        results = notebook_file.results_of(executed, self.report)
        if fail_on and not results:
            raise TfstatsError(
                f"--fail-on needs the report's first screen, which {self._source} does not show"
            )
        result = results[0] if results else None
        if result and result.refusal:
            raise TfstatsError(result.refusal)
        page_name, *others = self._write(executed, result)
        # Only now, so that a refusal is one line.
        for remark in result.remarks if result else ():
            terminal.remark(remark)
        terminal.say(f"Wrote {self.folder / page_name}, with {list_in_words(others)}")
        if result:
            terminal.heading(result.said)
        _check_gates(results, fail_on)

    @property
    def _source(self) -> Path:
        return self.own_notebook or resources.NOTEBOOKS / f"{self.report}.ipynb"

    def _execute(self, parameters: dict[str, Any]) -> Any:
        """The executed notebook. One that crashes is saved, and refused."""
        source = notebook_file.read_notebook(self._source)
        if self._source.resolve() == (self.folder / f"{self.report}.ipynb").resolve():
            raise TfstatsError(f"the output would overwrite {self._source}; choose another with -o")
        given = {name: value for name, value in parameters.items() if value is not None}
        if unknown := sorted(given.keys() - notebook_file.parameter_names(source)):
            raise TfstatsError(
                f"{self._source} has no `{unknown[0]}` in a cell tagged `parameters`, "
                "so it would ignore what you asked for"
            )
        beside = self.own_notebook and self.own_notebook.resolve().parent
        with terminal.working("Running the notebook") as show_progress:
            # nbconvert is slow to import, so that is done while the kernel works.
            import_page = partial(import_module, "tfstats.cli.page")
            execution = kernel.execute(source, given, show_progress, beside, meanwhile=import_page)
        executed = notebook_file.without_url_secrets(execution.notebook, given)
        if execution.crash:
            failed = self._place_for(f"{self.report}.failed")
            with replacing(self.folder) as scratch:
                notebook_file.save(executed, scratch / failed.name)
            raise TfstatsError(f"{self._source.name} failed: {execution.crash}; see {failed}")
        return executed

    def _place_for(self, stem: str) -> Path:
        """The first of STEM.ipynb, STEM.2.ipynb and so on that holds nobody's work."""
        path, numbers = self.folder / f"{stem}.ipynb", itertools.count(2)
        while path.is_file() and not self._may_replace(path):
            terminal.remark(f"Kept {path}: it has been edited, or no report wrote it.")
            path = self.folder / f"{stem}.{next(numbers)}.ipynb"
        return path

    def _may_replace(self, notebook: Path) -> bool:
        is_source = notebook.resolve() == self._source.resolve()
        return not is_source and notebook_file.is_unedited_output(notebook)

    def _write(self, executed: Any, result: Result | None) -> list[str]:
        """The names of the files written, the page first."""
        from tfstats.cli import page

        heading = self.title or page.heading_of(executed) or self._source.stem
        title = f"{heading}, {result.about}" if result and result.about else heading
        texts = {f"{self.report}.html": page.page_of(executed, heading, title)}
        for name, text in result.files.items() if result else ():
            texts[name] = f"**{markdown_text(title)}**\n\n{text}" if name.endswith(".md") else text
        notebook = self._place_for(self.report).name
        with replacing(self.folder) as scratch:
            notebook_file.save(executed, scratch / notebook)
            for name, text in texts.items():
                (scratch / name).write_text(text, encoding="utf-8")
        if self._may_replace(failed := self.folder / f"{self.report}.failed.ipynb"):
            failed.unlink()
        # An earlier run's verdict must not pass for this one's.
        for name in _BESIDE_THE_PAGE[self.report] - texts.keys():
            (self.folder / name).unlink(missing_ok=True)
        page_name, *extras = texts
        return [page_name, notebook, *extras]


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A scratch folder, whose files move into `folder` once all of them are written."""
    # Not tempfile's, whose files would stay their owner's alone on Windows.
    scratch = folder / f".tfstats-{uuid.uuid4().hex}"
    try:
        scratch.mkdir(parents=True)
        yield scratch
        written = sorted(scratch.iterdir())
        for path in written:
            if (folder / path.name).is_dir():
                raise TfstatsError(f"cannot write to {folder / path.name}: it is a folder")
        for path in written:
            path.replace(folder / path.name)
    except OSError as error:
        raise TfstatsError(f"cannot write to {folder}: {error.strerror or error}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_gates(results: list[Result], fail_on: Sequence[str]) -> None:
    tripped = {gate: why for result in results for gate, why in result.gates.items()}
    asked = [gate for gate in fail_on if gate in tripped]
    for gate in asked:
        terminal.remark(f"tfstats: --fail-on {gate}: {tripped[gate]}".removesuffix(": "))
    if asked:
        raise typer.Exit(1)
    unjudged = {gate: why for result in results for gate, why in result.unjudged.items()}
    for gate in fail_on:
        if gate in unjudged:
            raise TfstatsError(f"--fail-on {gate} cannot be judged: {unjudged[gate]}")
