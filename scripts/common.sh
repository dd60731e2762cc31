# shellcheck shell=bash
# What the scripts share: installing what is missing, configuring and building. All of it prints to stderr only.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
toolchain=$root/.toolchain

die() {
  echo "$(basename "$0"): error: $*" >&2
  exit 1
}

# try_apt PACKAGE... installs those that are missing, and fails if it cannot.
try_apt() {
  command -v apt-get >/dev/null || return 1
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  if ((EUID != 0)); then
    command -v sudo >/dev/null || return 1
    apt=(sudo "${apt[@]}")
  fi
  # One unreachable source must not stop us, since the others may have everything.
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >&2
}

install_packages() {
  try_apt "$@" || die "could not install with apt: $*"
}

find_cuda() {
  command -v nvcc >/dev/null && return
  local bin=${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}/bin
  [[ -x $bin/nvcc ]] && export PATH=$bin:$PATH
}

# conda_create PREFIX PACKAGE... makes an environment from conda-forge, unless it is there.
conda_create() {
  local conda
  [[ -f $1/complete ]] && return
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "this takes packages from conda-forge; install micromamba, mamba or conda"
  echo "Installing into $1" >&2
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" \
    </dev/null >&2 || die "could not install from conda-forge: ${*:2}"
  touch "$1/complete"
}

# Puts all that the build and the tests need into $toolchain, with the CUDA Toolkit if there is none.
install_from_conda() {
  local packages=(cmake ninja make python 'clangxx=22' 'clangdev=22' 'llvmdev=22' 'lld=22' 'compiler-rt=22' 'lit=22'
    zlib zstd libxml2-devel nlohmann_json cli11 libboost-devel gtest gmock)
  find_cuda || packages+=('cuda-version=13.1' cuda-nvcc cuda-nvdisasm cuda-nvrtc-dev cuda-cupti-dev cuda-driver-dev 'gxx=14')
  conda_create "$toolchain" "${packages[@]}"
}

# locked COMMAND... keeps two scripts from working in the build folder at once.
locked() {
  mkdir -p "$build"
  flock "$build/.lock" "$@" </dev/null
}

# configure ON|OFF says whether the tests are wanted.
configure() {
  local options=("-DWARPSMITH_TESTS=$1" -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22) kind log
  if [[ -f $toolchain/complete ]]; then options+=("-DCMAKE_PREFIX_PATH=$toolchain"); fi
  # The tool's time goes into Clang's libraries and nvcc, so higher levels would only lengthen the build.
  options+=(-DCMAKE_CXX_FLAGS=-O1 -DWARPSMITH_UNITY_BUILD=ON)
  for kind in EXE MODULE SHARED; do options+=("-DCMAKE_${kind}_LINKER_FLAGS=-fuse-ld=lld"); done
  if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  echo "Configuring $build" >&2
  log=$(locked cmake -S "$root" -B "$build" -G Ninja "${options[@]}" 2>&1) || die "CMake failed:"$'\n'"$log"
}

# install_build_packages [PACKAGE...] uses apt where it can, and otherwise conda-forge.
install_build_packages() {
  if [[ ! -f $toolchain/complete ]]; then
    find_cuda && try_apt cmake ninja-build g++ clang-22 lld-22 libclang-22-dev llvm-22-dev libzstd-dev zlib1g-dev \
      nlohmann-json3-dev libcli11-dev "$@" && return
    install_from_conda
  fi
  export PATH=$toolchain/bin:$PATH
  find_cuda || die "nvcc was not found; remove $toolchain to have it installed"
}

# A trimmed toolkit lacks nvdisasm, which NVIDIA also publishes on PyPI. The tool finds it in the lib folder of its root.
# install_nvdisasm ROOT
install_nvdisasm() {
  local own=$1/lib/warpsmith/nvdisasm stage
  if [[ -x $own ]] || command -v nvdisasm >/dev/null || [[ -x $(dirname "$(readlink -f "$(command -v nvcc)")")/nvdisasm ]]; then
    return
  fi
  echo "Installing nvdisasm" >&2
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
  mkdir -p "$(dirname "$own")"
  stage=$(mktemp -d "$1/.nvdisasm.XXXXXX")
  python3 -m pip install --quiet --disable-pip-version-check --no-deps --target "$stage" nvidia-cuda-nvdisasm==13.2.86 \
    </dev/null >&2 || die "could not install nvidia-cuda-nvdisasm from PyPI"
  install -m 755 "$stage"/nvidia/*/bin/nvdisasm "$own"
  rm -rf "$stage"
}

prepare_tool() {
  install_build_packages
  install_nvdisasm "$build"
  [[ -f $build/build.ninja ]] || configure OFF
}

prepare_tests() {
  install_build_packages make python3 llvm-22-tools libclang-rt-22-dev libboost-context-dev libgtest-dev libgmock-dev \
    libeigen3-dev libglm-dev python3-venv slurmctld slurmd slurm-client munge
  install_nvdisasm "$build"
  if [[ ! -f $build/build.ninja ]] || ! grep -q '^WARPSMITH_TESTS:BOOL=ON' "$build/CMakeCache.txt"; then configure ON; fi
}

# build_targets TARGET... prints nothing when they are up to date.
build_targets() {
  locked ninja -C "$build" -j "$(nproc)" "$@" 2>&1 |
    sed -u '/^ninja: Entering directory/d; /^ninja: no work to do/d; /Re-checking globbed directories/d' >&2
}
