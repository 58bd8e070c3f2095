#!/usr/bin/env bash
# Usage: packaging/bundle.sh
# Builds and checks a Linux program that needs no Python: dist/protoloupe/, and an archive of it beside that.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=packaging/environment.sh
source "$root/packaging/environment.sh"

work=$root/build/bundle
# shellcheck disable=SC2046 # the lists of packages are meant to be split
command -v uv >/dev/null || install_packages "Python" $(missing_python)
new_environment "$work/venv"
python=$work/venv/bin/python
# PyInstaller copies in the system libraries that it finds, Python's own among them.
libpython=$("$python" -c 'import sys; print("libpython%d.%d" % sys.version_info[:2] * (sys.base_prefix == "/usr"))')
# shellcheck disable=SC2046,SC2086
install_packages "the bundle" $(missing_libraries) $(missing_compiler "$python") \
    $(command -v objdump >/dev/null || echo binutils) \
    $(compgen -G "/usr/lib/*/$libpython*.so.1.0" >/dev/null || echo $libpython)

say "compiling and collecting the program (this takes some minutes)"
rm -rf "$root"/build/lib.* # setuptools would ship what an earlier build left
find "$root/app" -name '*.c' -delete
pip_install "$work/venv" "$root" --group "$root/pyproject.toml:bundle"
"$python" -I -m PyInstaller --noconfirm --clean --log-level WARN \
    --workpath "$work" --distpath "$root/dist" "$root/packaging/protoloupe.spec"

program=$root/dist/protoloupe/protoloupe
"$python" "$root/packaging/check_install.py" "$program" compiled
archive=$root/dist/protoloupe-$("$program" --version | cut -d ' ' -f 2)-linux-$(uname -m).tar.gz
tar -czf "$archive" -C "$root/dist" protoloupe
say "built $archive"
