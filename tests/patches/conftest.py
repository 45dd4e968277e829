"""A small made-up upstream, and a series on it.

    fork-point -- v1           a release, on a branch of its own
               \\- mid -- main

`mid` changes engine.cpp far from the series. `main` rewrites a line that the series edits.
"""

import contextlib
import io
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from rngcert.cli import main

ENGINE = "".join(f"int step_{n}(int state) {{ return advance(state, {n}); }}\n" for n in range(60))
MESSAGES = [
    "Add a counter\n\nDraws need an offset.\n#include is all that a caller needs.",
    "Draw from the counter\n\n# Why\n\n  The old state cannot be shared.",
    "Drop the old engine",
]


@dataclass
class Repo:
    path: Path

    def git(self, *args):
        command = ["git", "-C", self.path, *args]
        result = subprocess.run(command, capture_output=True, errors="surrogateescape")
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new)})

    def commit(self, message, files=(), author="Ada <ada@example.com>"):
        self.write(dict(files))
        self.git("add", "--all")
        options = ["--allow-empty", "--cleanup=verbatim", f"--author={author}"]
        self.git("commit", *options, "-m", message)
        return self.git("rev-parse", "HEAD")

    def upstream_commit(self, message, files=()):
        return self.commit(message, files, author="Upstream <upstream@example.com>")

    def history(self, span):
        """All that an applied commit shares with its original."""
        return self.git("log", "--format=%T %an <%ae> %ai%n%B", span)

    def state(self):
        """What a user would notice: HEAD, refs, the index and the work tree."""
        files = {name: data for name, data in snapshot(self.path).items() if name[0] != ".git"}
        return self.git("status", "--porcelain=2", "--branch"), self.git("show-ref"), files

    def clone(self, path, *options):
        self.git("clone", *options, self.path.as_uri(), path)
        return Repo(path)


@dataclass
class Result:
    status: int
    text: str

    def expect(self, status, *phrases):
        assert self.status == status, self.text
        for phrase in phrases:
            assert phrase in self.text
        return self


def snapshot(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).parts: file.read_bytes() for file in files}


def run(action, checkout, series, *options):
    output = io.StringIO()
    where = [getattr(checkout, "path", checkout)] if checkout else []
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = main(list(map(str, ["patches", action, *where, "--series", series, *options])))
    return Result(status, output.getvalue())


def init(path):
    path.mkdir(parents=True)
    Repo(path).git("init", "--template=", "--initial-branch=main")
    return Repo(path)


@pytest.fixture(scope="module", autouse=True)
def git_settings(tmp_path_factory):
    """Keeps the developer's git settings out, and gives git an identity."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text("[user]\nname = User\nemail = user@example.com\n")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("XDG_CONFIG_HOME", str(home))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
        yield


@pytest.fixture(scope="module")
def template(git_settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    repo = init(folder / "xla")
    (repo.path / "external").symlink_to("../outside")
    files = {"engine.cpp": ENGINE, "old.cpp": "int old_engine;\n", "VERSION": "0\n"}
    repo.upstream_commit("Start", files | {".gitignore": "*.o\n"})
    repo.git("tag", "fork-point")
    repo.edit("engine.cpp", "state, 55)", "state, 5500)")
    repo.upstream_commit("Tune a late step")
    repo.git("tag", "mid")
    repo.edit("engine.cpp", "advance(state, 30)", "leap(state, 30)")
    repo.upstream_commit("Leap")
    repo.git("checkout", "-b", "release", "fork-point")
    repo.upstream_commit("Release", {"VERSION": "1\n"})
    repo.git("tag", "v1")

    repo.git("checkout", "-b", "work")
    repo.edit("engine.cpp", "int step_3(", '#include "src/counter.h"\nint step_3(')
    repo.commit(MESSAGES[0], {"src/counter.h": "struct Counter {};\n"})
    repo.edit("engine.cpp", "advance(state, 30)", "Counter().next()")
    repo.commit(MESSAGES[1])
    repo.edit("engine.cpp", "".join(ENGINE.splitlines(True)[40:45]), "")
    repo.write({"old.cpp": None, "check.sh": "exit 0\n"})
    (repo.path / "check.sh").chmod(0o755)
    repo.commit(MESSAGES[2])
    run("export", repo, folder / "series", "--base", "v1", "--name", "v1").expect(0)
    repo.git("checkout", "release")
    return folder


@pytest.fixture
def repo(template, tmp_path):
    """Upstream at v1. The branch `work` has the commits that the series was exported from."""
    return Repo(shutil.copytree(template / "xla", tmp_path / "my xla", symlinks=True))


@pytest.fixture
def series(template, tmp_path):
    return shutil.copytree(template / "series", tmp_path / "my series")


@pytest.fixture
def source(repo, tmp_path):
    """v1 as a release archive unpacks."""
    ignore = shutil.ignore_patterns(".git")
    return shutil.copytree(repo.path, tmp_path / "xla-1", symlinks=True, ignore=ignore)


@pytest.fixture
def patches(repo, series):
    """Runs `rngcert patches ACTION` on `repo` and `series`."""

    def patches(action, *options, checkout=repo, series=series):
        return run(action, checkout, series, *options)

    return patches


@pytest.fixture
def refused(repo, series, patches):
    """Runs an action that must fail in the given words and change nothing."""

    def refused(action, *options, saying, status=2, checkout=repo):
        before = checkout.state(), snapshot(series)
        result = patches(action, *options, checkout=checkout).expect(status, saying)
        assert (checkout.state(), snapshot(series)) == before
        return result

    return refused


@pytest.fixture
def resolve(repo):
    """Resolves the conflict that the series has with `main`."""

    def resolve():
        repo.git("checkout", "--ours", "engine.cpp")
        repo.edit("engine.cpp", "leap(state, 30)", "Counter().leap()")
        repo.git("add", "engine.cpp")

    return resolve


@pytest.fixture
def second_base(repo, patches, resolve):
    """Stores the series for `main` too, and leaves it applied there."""
    patches("apply", "--onto", "main", "--stop-on-conflict").expect(1)
    resolve()
    patches("apply", "--continue").expect(0)
    patches("export", "--name", "main").expect(0)


@pytest.fixture
def parts(repo, patches):
    """Cuts the stored series into the parts `count`, of one patch, and `draw`, of two."""
    repo.git("checkout", "work")
    patches("export", "--part", "count=HEAD~2", "--part", "draw=HEAD").expect(0)
    repo.git("checkout", "release")


@pytest.fixture(scope="session", name="snapshot")
def snapshot_fixture():
    return snapshot


@pytest.fixture(scope="session", name="init")
def init_fixture():
    return init


@pytest.fixture(scope="session", name="run")
def run_fixture():
    return run
