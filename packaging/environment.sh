# shellcheck shell=bash
# Makes the environment in .venv. To be sourced, with $root set to the project's folder.
# A stamp records what the environment was made from. While that is the same, nothing is installed or asked for.

# shellcheck source=packaging/system.sh
source "${root:?}/packaging/system.sh"

venv=$root/.venv
pins=$root/packaging/constraints.txt

# Usage: prepare [GROUP]   GROUP is a dependency group of pyproject.toml.
prepare() {
    is_prepared "$@" && return
    # Standard input and output belong to the program that runs next.
    (
        if command -v flock >/dev/null; then flock 9; fi
        is_prepared "$@" || set_up "$@"
    ) 9<"$root/packaging/environment.sh" </dev/null >&2
}

is_prepared() { [[ $(cat "$venv/stamp${1:-}" 2>/dev/null) == "$(fingerprint)" ]]; }

fingerprint() {
    echo "$root"
    { cat "$root/pyproject.toml" "$pins" && kernel_sources; } | cksum
    find "$root/app" -name '*.so' | LC_ALL=C sort
    missing_compiler "$venv/bin/python" 2>/dev/null || echo "no Python"
    missing_libraries
}

# Prints all that Cython reads. A kernel is a module with a .pxd file of the same name.
kernel_sources() {
    local types
    find "$root/app" -name '*.pxd' | LC_ALL=C sort | while IFS= read -r types; do
        cat "$types"
        if [[ -f ${types%.pxd}.py ]]; then cat "${types%.pxd}.py"; fi
    done
}

# shellcheck disable=SC2046 # the lists of packages are meant to be split
set_up() {
    if [[ $(cat "$venv/place" 2>/dev/null) != "$root" ]] || ! "$venv/bin/python" -c '' 2>/dev/null; then
        command -v uv >/dev/null || install_packages "Python" $(missing_python) || {
            say "then run this again"
            exit 2
        }
        new_environment "$venv"
        echo "$root" >"$venv/place" # an environment does not survive a move
    fi
    # The commands work without either of these.
    install_packages "the window" $(missing_libraries) || true
    install_packages "the fast kernel" $(missing_compiler "$venv/bin/python") || true

    say "installing into $venv (the first time takes a minute or two)"
    rm -f "$venv"/stamp*
    find "$root/app" \( -name '*.c' -o -name '*.so' \) -delete # a stale build would hide the source
    pip_install "$venv" --editable "$root" ${1:+--group "$root/pyproject.toml:$1"}
    fingerprint | tee "$venv/stamp" >"$venv/stamp${1:-}"
}

new_environment() {
    if [[ -z $(missing_python) ]]; then
        "$(find_python)" -m venv --clear "$1"
    else
        uv venv --quiet --seed --clear --no-project --python '>=3.11' "$1"
    fi
    "$1/bin/python" -I -m pip install --quiet --disable-pip-version-check --constraint "$pins" --upgrade pip
}

# Usage: pip_install ENVIRONMENT ARGUMENT...
pip_install() {
    local pip=("$1/bin/python" -I -m pip install --quiet --disable-pip-version-check)
    shift
    quietly "${pip[@]}" --constraint "$pins" --build-constraint "$pins" "$@" && return
    say "the tested versions could not be installed on this system; trying the newest that fit it"
    quietly "${pip[@]}" "$@"
}

# Shows a command's output only if it fails: setuptools warns at length on every build.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output" >&2
    return 1
}
