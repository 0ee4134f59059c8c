"""Builds the command and the functions, and packs them as an archive and a wheel, with checksums."""

import argparse
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from packing import write_archive, write_wheel

ROOT = Path(__file__).resolve().parents[1]
OUT = ROOT / "dist/out"
FUNCTIONS = ["landfall-console", "landfall-ingest", "landfall-processor", "landfall-reconciler", "landfall-sweeper"]
# By Lambda's name, Cargo Lambda's option.
ARCHITECTURES = {"x86_64": "--x86-64", "arm64": "--arm64"}
# The oldest systems that the command runs on.
GLIBC, MACOS = "2.28", "11.0"


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def install_cross_compilers() -> None:
    tools = Path(os.environ.get("LANDFALL_TOOLS", Path.home() / ".cache/landfall")) / "dist"
    venv.create(tools, with_pip=True)
    programs = tools / ("Scripts" if os.name == "nt" else "bin")
    output(programs / "pip", "install", "--quiet", "--disable-pip-version-check", "-r", "dist/requirements.txt")
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"


def build_functions(folder: Path) -> None:
    for architecture, option in ARCHITECTURES.items():
        with tempfile.TemporaryDirectory() as built:
            options = ["--release", "--locked", option, "--package", "landfall-functions", "--lambda-dir", built]
            output("cargo", "lambda", "build", *options)
            (folder / architecture).mkdir(parents=True)
            for name in FUNCTIONS:
                shutil.move(Path(built, name, "bootstrap"), folder / architecture / name)


def name_the_source() -> None:
    """Tells the command what `init --rust` is to depend on."""
    if "LANDFALL_REPOSITORY" not in os.environ:
        origin = output("git", "config", "--default", str(ROOT), "--get", "remote.origin.url")
        # Cargo takes only a URL, and Git also takes a path or user@host:path.
        url = Path(origin).as_uri() if Path(origin).is_absolute() else re.sub(r"^([^/:]+):(?!//)", r"ssh://\1/", origin)
        os.environ["LANDFALL_REPOSITORY"] = url
    os.environ.setdefault("LANDFALL_REVISION", output("git", "rev-parse", "HEAD"))
    if output("git", "status", "--porcelain"):
        print("warning: a crate from `init --rust` will lack the changes that are not committed", file=sys.stderr)


def build_command() -> tuple[Path, str, str]:
    """The binary, Rust's name for its system, and the platform tag of its wheel."""
    system, machine = output("rustc", "--print", "host-tuple"), platform.machine().lower()
    target = Path(json.loads(output("cargo", "metadata", "--no-deps", "--format-version=1"))["target_directory"])
    if sys.platform == "linux":
        build, tag = ["zigbuild", "--target", f"{system}.{GLIBC}"], f"manylinux_{GLIBC}_{machine}"
    elif sys.platform == "darwin":
        os.environ["MACOSX_DEPLOYMENT_TARGET"] = MACOS
        build, tag = ["build", "--target", system], f"macosx_{MACOS}_{machine}"
    else:
        # Windows itself has no C runtime for Visual C++.
        os.environ["RUSTFLAGS"] = "-C target-feature=+crt-static"
        build, tag = ["build", "--target", system], f"win_{machine}"
    output("cargo", *build, "--release", "--locked", "--package", "landfall")
    name = "landfall.exe" if os.name == "nt" else "landfall"
    return target / system / "release" / name, system, tag.replace(".", "_")


def pack(functions: Path) -> list[Path]:
    name_the_source()
    command, system, tag = build_command()
    release = output(command, "--version").split()[-1]
    version, revision = release.partition("+")[0], os.environ["LANDFALL_REVISION"]
    if revision.startswith("v") and revision != f"v{version}":
        sys.exit(f"error: the tag is {revision}, and Cargo.toml says {version}")

    files = {command.name: command.read_bytes(), "functions/landfall-release": release.encode()}
    for path in (f"{architecture}/{name}" for architecture in ARCHITECTURES for name in FUNCTIONS):
        files[f"functions/{path}"] = (functions / path).read_bytes()
    return [write_archive(OUT, f"landfall-{version}-{system}", files), write_wheel(OUT, version, tag, files)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="dist/build", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only-functions", action="store_true", help="stop once dist/out/functions is built")
    choice.add_argument("--functions", type=Path, metavar="DIR", help="take that folder from a run on this commit")
    arguments = parser.parse_args()
    if arguments.functions and arguments.functions.resolve().is_relative_to(OUT):
        parser.error("each run empties dist/out, so move the functions out of it")

    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    if sys.platform == "linux" or not arguments.functions:
        install_cross_compilers()
    if not arguments.functions:
        build_functions(OUT / "functions")
    if not arguments.only_functions:
        packed = pack(arguments.functions or OUT / "functions")
        sums = "".join(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in packed)
        (OUT / "SHA256SUMS").write_text(sums, newline="\n")
        print(*packed, OUT / "SHA256SUMS", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(f"error: {failure.cmd[0]} has failed, as it says above")
