# shellcheck shell=bash
# Sourced by the other scripts, which it moves to the top of the repository.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

cache=${TAILRACE_CACHE:-$HOME/.cache/tailrace}
# shellcheck disable=SC2034
venv=$cache/venv

heading() { printf '\n== %s\n' "$*" >&2; }

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

configure() { [[ -f build/$1/build.ninja ]] || cmake --preset "$1" --log-level=WARNING; }

# build PRESET TARGET...
build() {
  configure "$1"
  cmake --build --preset "$1" --parallel "$(nproc)" --target "${@:2}"
}
