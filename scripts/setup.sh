# shellcheck shell=bash
# Sourced by the other scripts. Gets Python, the package, Rust and the engine, and is quick when they
# are there. Python installs all else when it comes to need it: see src/wrongpath/support/packages.py.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=$root/.venv
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/engine/Cargo.toml")

say() {
    echo "setup: $*" >&2
}

die() {
    echo "error: $*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

packages_of() {
    awk -v groups=" $* " 'index(groups, " " $1 " ") { printf " %s", $2 }' \
        "$root/src/wrongpath/debian-packages.txt"
}

# Also names what Python would ask for next, so that a user need ask their administrator only once.
ask_for() {
    die "packages are missing; $1$(packages_of run arm64)
Unless you give --kernel-source, add$(packages_of linux).
For x86-64 machines add$(packages_of x86_64), and for QEMU$(packages_of qemu-arm64 qemu-x86_64)."
}

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -oDPkg::Lock::Timeout=600)
    have apt-get || ask_for "install what Debian calls: $*"
    if [ "$(id -u)" != 0 ]; then
        sudo -n true 2>/dev/null || ask_for "install them with: sudo apt-get install $*"
        apt=(sudo -n "${apt[@]}")
    fi
    say "installing $*"
    "${apt[@]}" update || say "apt-get update failed; trying the old lists"
    "${apt[@]}" -y --no-install-recommends install "$@" || die "apt-get could not install: $*"
}

# Prints a Python that is new enough and can make a virtual environment.
find_python() {
    local python
    for python in python3 python3.{11..14} /usr/bin/python3; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
        then
            echo "$python"
            return
        fi
    done
    return 1
}

# Puts a cargo that is new enough first on PATH.
find_cargo() {
    local cargo version
    for cargo in "$(command -v cargo)" "${CARGO_HOME:-${HOME:-}/.cargo}/bin/cargo" /usr/bin/cargo; do
        version=$("$cargo" --version 2>/dev/null | cut -d' ' -f2) || continue
        if [ -n "$version" ] && printf '%s\n' "$oldest_rust" "$version" | sort -C -V; then
            [ "$cargo" = "$(command -v cargo)" ] || PATH=$(dirname "$cargo"):$PATH
            return
        fi
    done
    return 1
}

# Debian 12's plain Rust is too old, and its "web" one serves. Later releases have only the plain.
debian_rust() {
    if grep -qs '^12\.' /etc/debian_version; then
        echo "$1"
    else
        echo "$2"
    fi
}

install_python_and_rust() {
    local missing=()
    "$venv/bin/python" -c '' 2>/dev/null || find_python >/dev/null || missing+=(python3-venv)
    if ! find_cargo; then
        missing+=("$(debian_rust rustc-web rustc)" "$(debian_rust cargo-web cargo)" ca-certificates)
    fi
    # Rust links with these.
    have gcc && [ -e /usr/include/stdio.h ] || missing+=(gcc libc6-dev)
    [ ${#missing[@]} = 0 ] || apt_install "${missing[@]}"
    find_cargo || die "Rust $oldest_rust or later is needed: see https://rustup.rs"
}

install_rust_linters() {
    if cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1; then
        return
    elif have rustup; then
        rustup component add rustfmt clippy
    else
        apt_install "$(debian_rust rustfmt-web rustfmt)" "$(debian_rust rust-web-clippy rust-clippy)"
    fi
}

# Installs the package into .venv at the locked versions. The argument is "" or "[dev]".
install_package() {
    local stamp=$venv/installed$1 wanted python
    wanted=$(cat "$root/pyproject.toml" "$root/requirements.lock" - <<<"$root" | sha256sum)
    if ! "$venv/bin/python" -c '' 2>/dev/null || [ ! -e "$venv/bin/pip" ]; then
        python=$(find_python) || die "Python 3.11 or later is needed, with its venv module"
        "$python" -m venv --clear "$venv"
    fi
    [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || return 0
    say "installing the Python packages into $venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint "$root/requirements.lock" --editable "$root$1" ||
        die "pip could not install the Python packages"
    echo "$wanted" | tee "$venv/installed" >"$stamp"
}

build_engine() {
    local target=$root/engine/target
    local stamp=$target/built
    if [ -x "$target/release/wrongpath-engine" ] && [ -e "$stamp" ] &&
        [ -z "$(find "$root/engine" -mindepth 1 -name target -prune -o -newer "$stamp" -print -quit)" ]
    then
        return
    fi
    say "building the engine"
    mkdir -p "$target"
    touch "$stamp.started"
    (cd "$root/engine" && cargo build --release --locked --target-dir "$target") ||
        die "cargo could not build the engine"
    mv "$stamp.started" "$stamp"
}

# set_up EXTRAS [GROUP...]: all of the above, one caller at a time, with standard output left clean.
# From here on Python may install packages. Those of the named groups it installs at once.
set_up() {
    local extras=$1
    shift
    {
        flock 9 2>/dev/null || true
        install_python_and_rust
        install_package "$extras"
        build_engine
        flock --unlock 9 2>/dev/null || true
    } >&2 </dev/null 9<"$root/src/wrongpath"
    export WRONGPATH_INSTALL=1
    [ $# = 0 ] || "$venv/bin/python" -P -m wrongpath.support.packages "$@"
}
