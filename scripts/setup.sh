# shellcheck shell=bash
# Sourced by scripts/run and scripts/test. Installs what is missing, and is quick when nothing is.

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

apt_install() {
    local as_root=()
    have apt-get || die "install what Debian calls: $*"
    if [ "$(id -u)" != 0 ]; then
        sudo -n true 2>/dev/null ||
            die "packages are missing; install them with: sudo apt-get install $*"
        as_root=(sudo -n)
    fi
    say "installing $*"
    "${as_root[@]}" apt-get -q update || say "apt-get update failed; trying the old lists"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -q -y --no-install-recommends install "$@" || die "apt-get could not install: $*"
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

# Succeeds if any of the named programs or files exists.
have_any() {
    local proof
    for proof; do
        if [[ $proof == /* && -e $proof ]] || have "$proof"; then
            return 0
        fi
    done
    return 1
}

# Installs the packages of the named groups of debian-packages.txt, and Python and Rust.
install_packages() {
    local missing=() entry
    while read -r -a entry; do
        [[ " $* " == *" ${entry[0]:-} "* ]] || continue
        have_any "${entry[@]:2}" || missing+=("${entry[1]}")
    done <"$root/src/wrongpath/debian-packages.txt"
    "$venv/bin/python" -c '' 2>/dev/null || find_python >/dev/null || missing+=(python3-venv)
    if ! find_cargo; then
        missing+=("$(debian_rust rustc-web rustc)" "$(debian_rust cargo-web cargo)" ca-certificates)
    fi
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
install_python() {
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

# set_up EXTRAS GROUP...: all of the above, one caller at a time, with standard output left clean.
set_up() {
    local extras=$1
    shift
    {
        flock 9 2>/dev/null || true
        install_packages "$@"
        install_python "$extras"
        build_engine
        flock --unlock 9 2>/dev/null || true
    } >&2 </dev/null 9<"$root/scripts"
}
