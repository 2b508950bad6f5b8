"""The package as users install it. Nothing is downloaded."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import redis
from support.servers import PACKAGE
from support.tokens import token

OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]

PROGRAM = """
import importlib.metadata, sys
from redis_jwt_guard import Guard
verdict = Guard.from_url(sys.argv[1]).check(sys.argv[2])
print(importlib.metadata.version("redis-jwt-guard"), verdict.claims["sub"])
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, *OFFLINE], check=True)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, PACKAGE)
    return folder / "redis_jwt_guard-0.3.0-py3-none-any.whl"


def git_url(folder):
    shutil.copytree(PACKAGE, folder / "clients/python", ignore=shutil.ignore_patterns(".*"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in ["init --quiet", "add .", "commit --quiet --no-gpg-sign --message=Test"]:
        subprocess.run([*git, *words.split()], check=True)
    return f"redis-jwt-guard[fastapi] @ git+file://localhost{folder}#subdirectory=clients/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_runs_with_redis_py_alone(tmp_path, server, source):
    site = tmp_path / "site"
    pip("install", "--target", site, source(tmp_path / "source"))
    assert (site / "redis_jwt_guard/py.typed").exists()
    assert (site / "redis_jwt_guard/django/urls.py").exists()

    (site / "redis").symlink_to(Path(redis.__file__).parent)
    # -S hides the packages of the tests' own environment.
    command = [sys.executable, "-S", "-c", PROGRAM, server.url, token(sub="alice")]
    assert subprocess.check_output(command, cwd=site, text=True) == "0.3.0 alice\n"
