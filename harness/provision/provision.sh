#!/usr/bin/env bash
# Usage: provision.sh [--cached] [--venv PYTHON INDEX] NAME [SPEC | --file SPEC_FILE | --triton-for RELEASE]...
#
# Prints the prefix of a cached environment, and creates it first if need be, unless --cached.
# It is from conda-forge, or with --venv from pip's index, but for the first spec if INDEX is set.
# Exits 3, silently, if that needs a package manager and there is none: callers word the advice.
# This is shell because it also fetches the compiler that builds everything else.
set -euo pipefail

only_cached='' is_venv='' python='' index=''
if [[ $1 == --cached ]]; then
  only_cached=1
  shift
fi
if [[ $1 == --venv ]]; then
  is_venv=1 python=$2 index=$3
  shift 3
fi
rank_of() {
  [[ $1 =~ ^([0-9]+)\.([0-9]+)(\.([0-9]+))? ]] || true
  echo $((10#${BASH_REMATCH[1]:-0} * 1000000 + 10#${BASH_REMATCH[2]:-0} * 1000 + 10#${BASH_REMATCH[4]:-0}))
}

name=$1
shift
specs=() triton=''
while (($#)); do
  if [[ $1 == --file ]]; then
    mapfile -t -O "${#specs[@]}" specs < <(grep -vE '^[[:space:]]*(#|$)' "$2")
    shift
  elif [[ $1 == --triton-for ]]; then
    # The last row that is not after this release.
    while read -r since version; do
      [[ $since == \#* ]] || (($(rank_of "$since") > $(rank_of "$2"))) || triton=triton==$version
    done <"${BASH_SOURCE[0]%/*}/../../fixtures/releases/triton.txt"
    shift
  else
    specs+=("$1")
  fi
  shift
done

cache=${CROSSWIRE_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/crosswire}
[[ $cache == /* ]] || cache=$PWD/$cache
# The cache holds executable code, so it is private.
if [[ -d $cache ]]; then
  read -r mode owner < <(stat --dereference --format '%a %u' -- "$cache")
  if ((8#$mode & 8#022 || (owner != EUID && owner != 0))); then
    echo "crosswire: others can write the cache folder $cache, and it holds code; if you trust what" \
      "is there, chmod go-w it, or else set CROSSWIRE_CACHE_DIR to a folder of your own" >&2
    exit 1
  fi
fi
digest=$(printf '%s\n' "${specs[@]}" ${index:+"$index"} ${triton:+"$triton"} | sha256sum)
prefix=$cache/envs/$name-${digest:0:8}

# An environment cannot be renamed into place, so this marker is what commits it.
marker=$prefix/.complete
finish_if_complete() {
  if [[ -e $marker ]]; then
    printf '%s\n' "$prefix"
    exit 0
  fi
}
finish_if_complete

[[ -z $only_cached ]] || exit 3

create_from_conda() {
  "$manager" create --yes --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}"
}

create_from_pip() {
  local pip=("$prefix/bin/python" -m pip install --no-input --prefer-binary)
  if [[ ${manager##*/} == uv ]]; then
    "$manager" venv --no-project --seed --python "$python" "$prefix" || return
    pip=("$manager" pip install --compile-bytecode --python "$prefix/bin/python")
  else
    "$python" -m venv "$prefix" || return
  fi
  # Alone first, so that another index's build of the same version is never taken for it.
  if [[ -n $index ]]; then "${pip[@]}" --no-deps --index-url "$index" -- "${specs[0]}" || return; fi
  "${pip[@]}" ${index:+--extra-index-url "$index"} -- "${specs[@]}"
}

# A CPU build comes without it, and conda-forge lacks some versions. With no pip index at hand, the
# emulator still has Inductor's C++ kernels.
add_triton() {
  [[ -z $triton ]] || "$prefix/bin/python" -m pip install --no-input --no-deps --no-compile \
    --only-binary=:all: -- "$triton" >>"$prefix.log" 2>&1 </dev/null 9>&- ||
    echo "crosswire: pip could not install $triton, so cases that need it will skip" >&2
}

create=create_from_conda means=''
candidates=(micromamba mamba conda "${MAMBA_EXE-}" "${CONDA_EXE-}")
if [[ -n $is_venv ]]; then create=create_from_pip means=pip candidates=(uv "$python"); fi
manager=
for candidate in "${candidates[@]}"; do
  if manager=$(command -v "$candidate"); then break; fi
done
[[ -n $manager ]] || exit 3
if [[ -z $means || ${manager##*/} == uv ]]; then means=${manager##*/}; fi

(umask 077 && mkdir -p "$cache/envs")
exec 9>"$prefix.lock"
if ! flock -n 9; then
  echo "crosswire: waiting for another process to set up $name" >&2
  flock 9
fi
finish_if_complete

echo "crosswire: setting up $name with $means (once; log: $prefix.log)" >&2
rm -rf "$prefix"
trap '[[ -e $marker ]] || rm -rf "$prefix"' EXIT
started=$SECONDS
tick() {
  local ticks=0
  while sleep 1 2>&- && kill -0 $$ 2>&-; do
    ((++ticks % 10)) || echo "crosswire:   still setting up $name, $((SECONDS - started)) s" >&2
  done
}
tick >/dev/null 9>&- &
ticker=$!
status=0
"$create" >"$prefix.log" 2>&1 </dev/null 9>&- || status=$?
((status != 0)) || add_triton
kill "$ticker"
if ((status != 0)); then
  tail -n 20 "$prefix.log" >&2
  echo "crosswire: $means could not install ${specs[*]}" >&2
  exit 1
fi
touch "$marker"
echo "crosswire: $name is ready after $((SECONDS - started)) s" >&2
finish_if_complete
