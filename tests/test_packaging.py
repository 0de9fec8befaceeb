"""Installed outside the checkout, the package has its configs, its data and its page."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    for name in ("fairbench", "configs"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return f"git+{folder.as_uri()}"


def installed(source, site):
    """The package's files."""
    command = [*PIP, "install", *OFFLINE, "--no-compile", "--target", site, source]
    subprocess.run(command, check=True)
    return {path.relative_to(site) for path in (site / "fairbench").rglob("*")}


def test_a_wheel_and_git_install_the_same_files_and_table1_runs_from_them(tmp_path):
    site = tmp_path / "site"
    assert installed(wheel(tmp_path / "wheel"), site) == installed(
        git_url(tmp_path / "git"), tmp_path / "other"
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = "from fairbench.catalog.configs import CONFIGS; print(CONFIGS)"
    assert subprocess.check_output([sys.executable, "-c", where], **options).startswith(str(site))
    command = ["reproduce", "table1", "--datasets=adult", "--methods=majority", "--seeds=1"]
    assert ".754" in subprocess.check_output([site / "bin" / "fairbench", *command], **options)
    assert "Every setting of the search" in (tmp_path / "runs" / "table1" / "report.html").read_text()
