"""Data flows one way, so a module imports only from its own layer and those before it."""

import ast
from pathlib import Path

import tfstats

PACKAGE = Path(tfstats.__file__).parent
LAYERS = [
    "__init__ errors schema",
    "common",
    "templates history",
    "parsing",
    "files",
    "changelogs",
    "loading",
    "fetch",
    "analysis",
    "reports",
    "upgrade",
    "charts",
    "pages",
    "cli __main__",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_from_a_later_layer():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        depth = DEPTH[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        used = {name.split(".")[1] for name in imported_by(path) if name.startswith("tfstats.")}
        assert {name for name in used if DEPTH[name] > depth} == set(), path
