"""The forms in which CI systems, shells and loggers store a log. None changes what it says."""

import gzip
import io
import json
import lzma
import tarfile
import zipfile

STAMP = "2026-03-02T09:14:07.1234567Z"


def lines_of(text):
    return text.removesuffix("\n").split("\n")


def prefixed(prefix):
    """`prefix` is text, or a function of the line's number."""
    make = prefix if callable(prefix) else lambda _: prefix
    return lambda text: "".join(f"{make(n)}{line}\n" for n, line in enumerate(lines_of(text)))


def actions(text):
    opening = "##[group]Run ./ci/deploy.sh\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n"
    return "\ufeff" + prefixed(STAMP + " ")(opening + text)


def gitlab(text):
    out = ["2026-03-02T09:14:07.123456Z 00O \x1b[0Ksection_start:1772442847:script\r\x1b[0K\n"]
    for line in lines_of(text):
        out.append(f"2026-03-02T09:14:07.123456Z 01O {line[:60]}\n")
        if line[60:]:
            out.append(f"2026-03-02T09:14:07.123499Z 01O+{line[60:]}\n")
    return "".join(out)


def docker_json(text):
    record = {"stream": "stdout", "time": "2026-03-02T09:14:07.1Z"}
    return "".join(json.dumps({"log": line + "\n", **record}) + "\n" for line in lines_of(text))


def logfmt(text):
    quoted = (json.dumps(line, ensure_ascii=False) for line in lines_of(text))
    return "".join(f'time="2026-03-02T09:14:07Z" level=info msg={line}\n' for line in quoted)


LEVELS, THREADS = ("INFO ", "ERROR", "WARN "), ("main", "pool-2-thread-1", "worker")
WRAPPERS = {
    "actions": actions,
    "gh-run-view": prefixed(lambda n: f"deploy (prod)\tStep {n // 40}\t{STAMP} "),
    "gitlab": gitlab,
    "azure": lambda text: prefixed(STAMP + " ")("##[section]Starting: Terraform\n" + text),
    "jenkins": prefixed("[2026-03-02T09:14:07.123Z] \x1b[8mha:////4Nq0bXlwAAAAAAAAAA==\x1b[0m"),
    "jenkins-clock": prefixed(lambda n: f"09:{n // 60 % 60:02}:{n % 60:02}  "),
    "codebuild": lambda text: f"[Container] 2026/03/02 09:14:07 Running command ./go\n{text}",
    "hcp": lambda text: f"\x02{text}\x03",
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "indented": prefixed("        "),
    "quoted": prefixed("> "),
    "compose": prefixed("terraform_1  | "),
    "buildkit": prefixed(lambda n: f"#12 {n * 0.731:.3f} "),
    "syslog": prefixed(lambda n: f"Mar  2 09:14:{n % 60:02} runner-7f9c deploy[{4000 + n}]: "),
    "cri": prefixed(lambda n: f"{STAMP} {('stdout', 'stderr')[n % 2]} F "),
    "numbered": prefixed(lambda n: f"{n + 1:>6}\t"),
    "level-only": prefixed(lambda n: f"[{LEVELS[n % 3].strip()}] "),
    "log4j": prefixed(
        lambda n: f"2026-03-02 09:14:07,{n % 999:03} {LEVELS[n % 3]} [{THREADS[n % 3]}] c.e.Run - "
    ),
    "terratest": prefixed("TestVpc 2026-03-02T09:14:07Z logger.go:66: "),
    "docker-json": docker_json,
    "logfmt": logfmt,
}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            data = content if isinstance(content, bytes) else content.encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def powershell(code_page):
    return lambda text: text.encode().decode(code_page).replace("\n", "\r\n").encode("utf-16")


CONTAINERS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
    "tar": lambda text: tarred({"prod/apply.log": text}),
    "actions-zip": lambda text: zipped(
        {"0_deploy.txt": actions(text), "deploy/4_Terraform.txt": actions(text)}
    ),
    "cp437": powershell("cp437"),
    "cp850": powershell("cp850"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "boms": lambda text: text.replace("\nE", "\n\ufeffE").encode("utf-8-sig"),
    "invalid-bytes": lambda text: b"\xff\xc3 \x80\n" + text.encode() + b"\n\xfe\n",
}
