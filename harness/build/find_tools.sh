# shellcheck shell=bash
# Sourced, with $root set. Sets $preset, and $tools_bin to the folder of cmake and ctest.
# The pinned tools are used if they can be had, and otherwise, or with $use_system_tools, the system's.

give_up() {
  printf 'crosswire: %s\n' "$1" >&2
  exit 125
}

generator=()
status=3
if [[ -z ${use_system_tools-} ]]; then
  status=0
  tools=$("${root:?}/harness/provision/provision.sh" tools --file "$root/harness/env/tools.txt") || status=$?
fi
# shellcheck disable=SC2034
case $status in
  0) preset=default tools_bin=$tools/bin ;;
  3)
    for program in cmake make "${CXX:-c++}"; do
      command -v "$program" >/dev/null || give_up "there is no $program, and no micromamba, mamba or conda to fetch it.
Install micromamba (https://mamba.readthedocs.io), and everything else is set up for you.
Or install these (Debian 12 or Ubuntu 24.04 names), and pass --python PATH for a Python with PyTorch:
  apt-get install g++ make cmake python3-dev libcli11-dev libfmt-dev nlohmann-json3-dev libpugixml-dev libtomlplusplus-dev libxxhash-dev"
    done
    preset=system tools_bin=$(dirname "$(command -v cmake)")
    # Make would not compile a program until its libraries are linked.
    if command -v ninja >/dev/null; then generator=(-G Ninja); fi
    ;;
  *) give_up "could not set up the build tools; the cause is above" ;;
esac

# An activated environment's flags would mix its libraries with the pinned ones.
without_flags=(env)
if [[ $preset == default ]]; then
  without_flags+=(-u CXXFLAGS -u CPPFLAGS -u LDFLAGS -u CMAKE_PREFIX_PATH)
fi

# Takes a build tree, a target and options. If a build tree was made with other tools, or elsewhere, it starts afresh.
configure_and_build() {
  local build=$1 target=$2 identity="$root $tools_bin" cmake=("${without_flags[@]}" "$tools_bin/cmake")
  shift 2
  if [[ ! -f $build/identity || $(<"$build/identity") != "$identity $*" ]]; then
    rm -rf "$build"
    "${cmake[@]}" -S "$root" -B "$build" --preset "$preset" "${generator[@]}" --log-level=WARNING "$@" >/dev/null || return
    printf '%s' "$identity $*" >"$build/identity"
  fi
  "${cmake[@]}" --build "$build" --target "$target" --parallel "$(nproc)"
}
