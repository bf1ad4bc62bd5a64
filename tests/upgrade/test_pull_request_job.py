"""The steps of docs/pull-request.yml, as written, with OpenTofu, git and gh."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml
from logbook import write

pytestmark = pytest.mark.slow

JOB = yaml.safe_load((Path(__file__).parents[2] / "docs/pull-request.yml").read_text("utf-8"))
STEPS = {step["name"]: step["run"] for step in JOB["jobs"]["review"]["steps"] if "name" in step}
MODULE = 'resource "terraform_data" "db" {{\n  triggers_replace = "{}"\n}}\n# {}\n'


class Comments(BaseHTTPRequestHandler):
    """As much of GitHub as keeps one pull request's comments."""

    def do_GET(self):
        self.reply(self.server.comments)

    def do_POST(self):
        comments = self.server.comments
        comments.append({"id": len(comments), "user": {"type": "Bot"}} | self.sent())
        self.reply({})

    def do_PATCH(self):
        self.server.comments[int(self.path.rpartition("/")[2])] |= self.sent()
        self.reply({})

    def sent(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, value):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments = [{"id": 0, "user": {"type": "Bot"}, "body": "Another job's comment"}]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def shell(tmp_path, program, github):
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "terraform").symlink_to(program("tofu"))
    (tools / "gh").symlink_to(program("gh"))
    mirror = f'provider_installation {{\n  filesystem_mirror {{\n    path = "{tools}"\n  }}\n}}\n'
    environment = os.environ | {
        "PATH": os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HOME": str(tmp_path),
        "CHECKPOINT_DISABLE": "1",
        "TF_CLI_CONFIG_FILE": str(write(tmp_path, "tofurc", mirror)),
        "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
        "GITHUB_REPOSITORY": "acme/infra",
        "GH_TOKEN": "dummy",
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GH_TELEMETRY": "false",
        "DO_NOT_TRACK": "1",
        "NUMBER": "7",
    }
    write(tmp_path, ".gitconfig", "[user]\nname = test\nemail = test@example.com\n")

    def shell(script, folder, check=True, **variables):
        command = ["bash", "-e", "-c", script]
        return subprocess.run(command, cwd=folder, env=environment | variables, check=check)

    return shell


def configure(root, ref):
    for name in ("prod/db", "staging/db"):
        state = root / "states" / name / "terraform.tfstate"
        backend = f'terraform {{\n  backend "local" {{\n    path = "{state}"\n  }}\n}}\n'
        call = f'module "db" {{\n  source = "git::file://{root}/module?ref={ref}"\n}}\n'
        write(root, f"infra/{name}/main.tf", backend + call)


def test_the_job_on_a_harmless_bump_a_harmful_one_and_a_failed_init(tmp_path, shell, github):
    for tag, trigger in (("v1.0.0", "a"), ("v1.1.0", "a"), ("v2.0.0", "b")):
        write(tmp_path, "module/main.tf", MODULE.format(trigger, tag))
        shell(f"git init -q; git add .; git commit -qm {tag}; git tag {tag}", tmp_path / "module")
    configure(tmp_path, "v1.0.0")
    infra = write(tmp_path, "infra/prod/README.md", "A file is no workspace.").parent.parent
    shell("git init -q -b main; git add .; git commit -qm first", infra)
    for name in ("prod/db", "staging/db"):
        shell("terraform init && terraform apply -auto-approve", infra / name)

    def job(ref, steps=tuple(STEPS)):
        shell(f"git clean -qffdx; git checkout -qb bump-{ref} main", infra)
        configure(tmp_path, ref)
        merge = (
            f"git commit -qam bump; git checkout -q --detach main; git merge -q --no-ff bump-{ref}"
        )
        shell(merge, infra, GIT_MERGE_AUTOEDIT="no")
        temporary = tmp_path / ref
        temporary.mkdir()
        done = [shell(STEPS[name], infra, False, RUNNER_TEMP=str(temporary)) for name in steps]
        others, ours = github.comments
        assert others["body"] == "Another job's comment"
        return [step.returncode for step in done], ours["body"]

    statuses, comment = job("v1.1.0")
    assert statuses == [0, 0, 0]
    assert "Merge: 2 workspaces" in comment
    assert "module.db 1.0.0 → 1.1.0" in comment

    statuses, comment = job("v1.2.0", steps=["Comment"])  # as when an earlier step fails
    assert statuses == [0]
    assert "Merge" not in comment

    statuses, comment = job("v2.0.0")
    assert statuses == [0, 1, 0]
    assert "Hold: 2 of 2" in comment
    assert "would replace `module.db.terraform_data.db` in `prod/db`" in comment

    statuses, comment = job("v9.9.9")
    assert statuses == [0, 1, 0]
    assert "Hold: 2 of 2" in comment
    assert "Failed to download module" in comment
