# shellcheck shell=bash disable=SC2034
# Sourced, with $root set and the caller's arguments. Takes a leading --python PATH from them, and
# sets $options, which configure the tests' tree, $build, for that interpreter or the default one.

# shellcheck source=harness/build/find_tools.sh
source "${root:?}/harness/build/find_tools.sh"

python=
options=()
if [[ ${1-} == --python ]]; then
  python=$(command -v "${2-}") || give_up "--python ${2-}: there is no such program"
  options=("-DCROSSWIRE_PYTHON=$(realpath --no-symlinks "$python")")
  shift 2
elif [[ $preset == system ]]; then
  give_up "with no micromamba, mamba or conda, pass --python PATH for a Python that has PyTorch, GPyTorch and pytest"
fi
build=$root/build/$preset

run_ctest() {
  cd "$root" || exit
  # command/test_library and gpu/cases run the cases with one import, so their own tests run only when chosen.
  if [[ " $* " != *" -"[LR]" "* ]]; then
    local folders=(cases/*/)
    set -- -E "^($(IFS='|' && echo "${folders[*]#cases/}"))" "$@"
  fi
  exec "$tools_bin/ctest" --preset "$preset" --parallel "$(nproc)" "$@"
}
