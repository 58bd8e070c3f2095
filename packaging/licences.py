"""Gathers the licences of all that a bundle holds, on Debian or Ubuntu. A part with no licence stops the build."""

import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

COMMON = Path("/usr/share/common-licenses")
MISSING = Path(__file__).parent / "missing-licences"  # of packages that ship none, where common/ has no such text
LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
QT_NOTE = """\
Qt and PySide6 are used under the GNU LGPL 3, whose text is in common/. They are unchanged, and lie in
_internal/PySide6 and _internal/shiboken6 as shared libraries that you may replace.
Their source: https://download.qt.io/official_releases/
The third-party code inside Qt, ICU included: https://doc.qt.io/qt-6/licenses-used-in-qt.html
"""


def gather(bundled: list[Path], target: Path) -> None:
    """`bundled` are the files that went in, by their places on this machine."""
    shutil.copytree(COMMON, target / "common")  # the others refer to these
    _copy(Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), target / "python" / "LICENSE.txt")
    files = set(bundled)
    for distribution in metadata.distributions():
        if distribution.name != "protoloupe" and any(each.locate() in files for each in distribution.files or ()):
            _add_distribution(distribution, target / f"{distribution.name}-{distribution.version}")
    for path in files:
        if ".so" in path.name and not path.is_relative_to(sys.prefix) and not _is_pythons(path):
            package = _system_package(path)
            _copy(Path("/usr/share/doc", package, "copyright"), target / "system" / f"{package}.txt")


def _add_distribution(distribution: metadata.Distribution, folder: Path) -> None:
    texts = [each for each in distribution.files or () if LICENCE_NAME.search(each.name) and ".py" not in each.suffix]
    # A bill of materials names the libraries that are compiled into a package, each with its licence.
    for text in [*texts, *(each for each in distribution.files or () if each.parent.name == "sboms")]:
        _copy(Path(text.locate()), folder.joinpath(*text.parts[1:]))
    if distribution.name.lower().startswith(("pyside6", "shiboken6")):
        _note(folder, QT_NOTE)
    elif not texts and (own_copy := MISSING / f"{distribution.name}.txt").is_file():
        _copy(own_copy, folder / "LICENSE.txt")
    elif not texts:
        declared = distribution.metadata.get("License-Expression") or distribution.metadata.get("License") or "none"
        if not (COMMON / declared).is_file():
            sys.exit(f"{distribution.name} ships no licence")
        _note(folder, f"{distribution.name} is used under the licence {declared}, whose text is in common/.\n")


def _note(folder: Path, text: str) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "README.txt").write_text(text, "utf-8")


def _is_pythons(path: Path) -> bool:
    return path.name.startswith("libpython") or path.parent.name == "lib-dynload"


def _system_package(library: Path) -> str:
    real = library.resolve()
    # dpkg knows a file by one of /lib and /usr/lib, which are the same folder.
    found = subprocess.run(["dpkg", "--search", f"*/{real.parent.name}/{real.name}"], capture_output=True, text=True)
    if found.returncode:
        sys.exit(f"no system package holds {library}, so its licence is not known")
    return found.stdout.partition(":")[0]


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
