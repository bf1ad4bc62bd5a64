import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from logbook import HISTORIES, LOGS
from playwright.sync_api import sync_playwright

import tfstats

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TFSTATS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def sample():
    return tfstats.load()


@pytest.fixture(scope="session")
def pipeline():
    return tfstats.load(HISTORIES / "pipeline" / "logs.tar.gz")


@pytest.fixture(scope="session")
def recorded_history():
    return tfstats.load(LOGS / "*.log")


@pytest.fixture
def read(tmp_path):
    """Load some text or bytes as one log."""

    def read(content, name="apply.log", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tfstats.load(path, cache=False, **options)

    return read


@pytest.fixture
def server(tmp_path):
    """The URL of `tmp_path`."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.fixture(scope="session")
def cli():
    """Run the command in this process, notebook and all. It gives the status, out and err."""
    from in_process import run

    return run


@pytest.fixture(scope="session")
def command():
    """Run the command as a process of its own, with a real kernel for a notebook."""

    def command(*arguments, **options):
        return subprocess.run(
            [sys.executable, "-m", "tfstats", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | {"PYTHONUTF8": "1"},
            **options,
        )

    return command


@pytest.fixture(scope="session")
def program():
    """The path of the first of some programs. Without one a test is skipped, except in CI."""

    def program(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {' or '.join(names)}")
        return found

    return program


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        path = program("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
