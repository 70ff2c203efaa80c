# Sourced by `run` and `test`: makes .venv in the checkout, and installs Emma there when anything has changed.

root=$(cd "$(dirname "$0")/.." && pwd)
venv="$root/.venv"

find_python() {
    # Intel Macs and macOS 13 have no onnxruntime for Python 3.14.
    [ "$(uname)" = Darwin ] && preferred="python3.13 python3.12 python3.11"
    for python in ${preferred:-} python3 python3.14 python3.13 python3.12 python3.11; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
    done
    echo "Emma needs Python 3.11 or later on PATH." >&2
    exit 1
}

# install_emma [EXTRA]
install_emma() {
    stamp="$venv/installed-${1:-emma}"
    wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    echo "Installing Emma into $venv ..." >&2
    if [ ! -x "$venv/bin/pip" ]; then
        find_python
        "$python" -m venv "$venv"
    fi
    "$venv/bin/pip" install --quiet --disable-pip-version-check --constraint "$root/constraints.txt" \
        --editable "$root${1:+[$1]}" >&2
    echo "$wanted" >"$stamp"
}
