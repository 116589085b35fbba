#!/usr/bin/env bash
# Installs what is missing, for the Makefile. Usage: setup.sh TOOLS_FOLDER rust|web|browser|python|bench|fuzz
# Everything goes into TOOLS_FOLDER or rustup's own folder, except the system packages of `browser`.
set -euo pipefail
cd "$(dirname "$0")/.."

RUST=1.96.0
WASM_PACK=0.14.0
NODE=22.22.0
CARGO_FUZZ=0.13.2
WASM=wasm32-unknown-unknown

tools=$1
mkdir -p "$tools/bin"
export PATH="$tools/rust/bin:$tools/node/bin:$tools/bin:$PATH"

has() { command -v "$1" >/dev/null; }
has_version() { has "$1" && [[ "$("$1" --version)" == *" $2"* ]]; }

from_conda_forge() {
  local installer
  installer=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  "$installer" create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# These tools only rewrite a file or two, so a quick build of them is better than a fast one.
from_crates() { CARGO_PROFILE_RELEASE_OPT_LEVEL=1 cargo install --locked --force --root "$tools" "$@"; }

install_rust() {
  [[ -d "$tools/rust/lib/rustlib/$WASM" ]] && has_version rustc "$RUST" && return
  local home="$tools/rust-$RUST"
  if has rustup && rustup toolchain install "$RUST" --no-self-update --profile minimal --target "$WASM" --component clippy,rustfmt; then
    home=$(rustup run "$RUST" rustc --print sysroot)
  elif [[ ! -d "$home/lib/rustlib/$WASM" ]]; then
    echo "rustup cannot supply Rust $RUST with the WebAssembly target; trying conda-forge." >&2
    from_conda_forge "$home" "rust=$RUST" "rust-std-$WASM=$RUST" "wasm-pack=$WASM_PACK" || {
      echo "Install rustup (https://rustup.rs) or micromamba, then run this again." >&2
      exit 1
    }
  fi
  ln -sfn "$home" "$tools/rust"
  hash -r
}

install_node() {
  has node && node -e 'const [a, b] = process.versions.node.split(".").map(Number);
    process.exit(a > 22 || (a === 22 && b >= 12) || (a === 20 && b >= 19) ? 0 : 1)' && return
  from_conda_forge "$tools/node" "nodejs=${NODE%%.*}" || {
    local system machine
    system=$(uname -s | tr '[:upper:]' '[:lower:]')
    machine=$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
    mkdir -p "$tools/node"
    curl -fsSL "https://nodejs.org/dist/v$NODE/node-v$NODE-$system-$machine.tar.gz" | tar -xz -C "$tools/node" --strip-components 1
  }
  hash -r
}

install_web() {
  install_node
  has_version wasm-pack "$WASM_PACK" || from_crates wasm-pack --version "$WASM_PACK"
  # The generator must be the very version of the library in the lock file.
  local bindgen
  bindgen=$(sed -n '/^name = "wasm-bindgen"$/{n;s/version = "\(.*\)"/\1/p;}' Cargo.lock)
  has_version wasm-bindgen "$bindgen" || from_crates wasm-bindgen-cli --version "$bindgen" --bin wasm-bindgen
  [[ www/node_modules/.package-lock.json -nt www/package-lock.json ]] || (cd www && npm ci --no-audit --no-fund)
}

install_browser() {
  if [[ $(id -u) == 0 ]] && has apt-get; then
    # Mesa's software Vulkan lets the native GPU tests run on any machine.
    local packages=(chromium firefox-esr mesa-vulkan-drivers libvulkan1)
    dpkg -s "${packages[@]}" >/dev/null 2>&1 && return
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}" && return
  fi
  [[ -n "${CHROMIUM:-}" ]] || has chromium || (cd www && npx playwright-core install chromium)
}

# Python runs only the programs that Protovox is tested and timed against.
install_python() {
  local home="$tools/python"
  if [[ ! -x "$home/bin/pip" ]]; then
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' && python3 -m venv "$home" ||
      { rm -rf "$home" && from_conda_forge "$home" python=3.12 pip; }
  fi
  "$home/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "${1:-tests/peers/requirements.txt}"
}

install_bench() {
  install_python benches/requirements.txt
  [[ www/bench/node_modules/.package-lock.json -nt www/bench/package-lock.json ]] || (cd www/bench && npm ci --no-audit --no-fund)
}

install_fuzz() { has_version cargo-fuzz "$CARGO_FUZZ" || from_crates cargo-fuzz --version "$CARGO_FUZZ"; }

"install_$2"
