# shellcheck shell=bash disable=SC2034
# What development needs, by its name on Debian 12 and Ubuntu 24.04, and how ./dev gets it.

build_packages=(
  g++ cmake ninja-build ccache git python3
  # The library and the command.
  libhwy-dev libtbb-dev libeigen3-dev libboost-dev libfmt-dev libxxhash-dev nlohmann-json3-dev librandom123-dev
  libhowardhinnant-date-dev libcli11-dev libfast-float-dev libutf8proc-dev zlib1g-dev
  # Tests, the emulator and benchmarks.
  libgtest-dev libbenchmark-dev libboost-context-dev libopenblas-dev liblapacke-dev gcovr time
  # Packages and their tests.
  pkg-config dpkg-dev file xz-utils
)
if grep --quiet --no-messages '^ID=debian' /etc/os-release; then
  # Debian 12's default clang is too old to compile the fuzzers, and this is the newest in its main suite.
  fuzz_packages=(clang-19 libclang-rt-19-dev)
  # From the security suite. It passes over system headers, which makes it three times as fast.
  clang_tidy=clang-tidy-22
else
  fuzz_packages=(clang libclang-rt-dev)
  clang_tidy=clang-tidy
fi
# One version of clang-format everywhere, as versions disagree on layout.
lint_packages=(clang-format-14 "$clang_tidy" shellcheck)
python_packages=(python3-dev python3-venv)
peer_packages=(libxsmm-dev python3-numpy python3-matplotlib r-cran-lme4 r-cran-glmmtmb)

die() {
  echo "dev: $*" >&2
  exit 1
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

apt_get() {
  local elevate=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo. As root, run: apt-get $*"
    elevate=(sudo)
  fi
  "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@"
}

install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: this system has no apt-get, so these or their like must be installed already: $*"
    return
  fi
  local package missing=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "dev: installing the packages that are missing: ${missing[*]}"
  apt_get update
  apt_get install --no-install-recommends "${missing[@]}"
}

# install_python_tools FOLDER REQUIREMENTS
install_python_tools() {
  cmp --silent "$2" "$1/requirements.txt" && return
  echo "dev: installing $2 in a virtual environment, $1"
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement "$2"
  cp "$2" "$1/requirements.txt"
}
