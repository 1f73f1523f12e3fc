# shellcheck shell=bash
# What the scripts here and in .ci/ share. Sourcing it moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Lets checkouts in different folders share compiled objects.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
# Without this, ccache skips every source that uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros

export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

step() {
  printf '\n==> %s\n' "$*" >&2
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs what is missing from the named groups of debian-packages.txt.
install_debian_packages() {
  local group package missing=()
  for group; do
    for package in $(sed -n "s/^$group //p" scripts/debian-packages.txt); do
      [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
        missing+=("$package")
    done
  done
  ((${#missing[@]} > 0)) || return 0
  step "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Installs the named dependency groups of pyproject.toml into .venv.
install_python_packages() {
  install_debian_packages python
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  .venv/bin/pip install -q 'pip>=25.1'
  .venv/bin/pip install -q "${@/#/--group=}"
}

configure_release() {
  # The code is kept free of GCC 12's warnings. A new one from another compiler stops no user.
  local werror=OFF
  [[ $(c++ -dumpversion) != 12 ]] || werror=ON
  cmake --preset release --log-level=WARNING -DLITEVM_WERROR=$werror "$@"
}

# Builds everything into build/release, the Python package included.
build_release() {
  install_debian_packages build
  install_python_packages test
  step "Building"
  configure_release -DLITEVM_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python"
  cmake --build --preset release --parallel "$(nproc)"
}

# The Python package again, since ExecuTorch's environment has another version of Python. ccache
# has all of it but the extension.
build_for_peers() {
  build_release
  local python
  python=$(scripts/peers-python -c 'import sys; print(sys.executable)')
  configure_release -B build/peers -DLITEVM_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python"
  cmake --build build/peers --parallel "$(nproc)" --target litevm_python
}
