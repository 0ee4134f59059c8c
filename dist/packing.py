"""The two forms of a release. Each has the command, with the folder `functions` beside it."""

import base64
import hashlib
import io
import os
import stat
import tarfile
import time
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

# Installers link or copy a script to wherever they like, so the binary stays in the package, where its functions are.
LAUNCHER = Path(__file__).with_name("launcher.py")
METADATA = """\
Metadata-Version: 2.1
Name: landfall
Version: {version}
Summary: A webhook inbox that runs in your own AWS account
Requires-Python: >=3.8
"""


def mode(name: str) -> int:
    return 0o755 if Path(name).stem == "landfall" else 0o644


def write_zip(path: Path, files: dict[str, bytes]) -> Path:
    with ZipFile(path, "w") as archive:
        for name, contents in files.items():
            entry = ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | mode(name)) << 16
            archive.writestr(entry, contents, ZIP_DEFLATED)
    return path


def write_archive(folder: Path, name: str, files: dict[str, bytes]) -> Path:
    files = {f"{name}/{path}": contents for path, contents in files.items()}
    if os.name == "nt":
        return write_zip(folder / f"{name}.zip", files)
    with tarfile.open(folder / f"{name}.tar.gz", "w:gz") as archive:
        for path, contents in files.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode, entry.mtime = len(contents), mode(path), int(time.time())
            archive.addfile(entry, io.BytesIO(contents))
    return folder / f"{name}.tar.gz"


def write_wheel(folder: Path, version: str, platform: str, files: dict[str, bytes]) -> Path:
    tag, info = f"py3-none-{platform}", f"landfall-{version}.dist-info"
    files = {f"landfall_cli/{path}": contents for path, contents in files.items()} | {
        "landfall_cli/__init__.py": LAUNCHER.read_bytes(),
        f"{info}/METADATA": METADATA.format(version=version).encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: dist/build\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
        f"{info}/entry_points.txt": b"[console_scripts]\nlandfall = landfall_cli:main\n",
    }

    def row(name: str, contents: bytes) -> str:
        digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).decode().rstrip("=")
        return f"{name},sha256={digest},{len(contents)}\n"

    record = "".join(row(name, contents) for name, contents in files.items()) + f"{info}/RECORD,,\n"
    return write_zip(folder / f"landfall-{version}-{tag}.whl", files | {f"{info}/RECORD": record.encode()})
