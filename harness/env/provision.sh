#!/usr/bin/env bash
# Usage: provision.sh NAME [SPEC | --file SPEC_FILE]...
#
# Prints the prefix of a cached conda-forge environment, and creates it first if need be.
# Exits 3, silently, if that needs a package manager and there is none: callers word the advice.
# This is shell because it also fetches the compiler that builds everything else.
set -euo pipefail

name=$1
shift
specs=()
while (($#)); do
  if [[ $1 == --file ]]; then
    mapfile -t -O "${#specs[@]}" specs < <(grep -vE '^[[:space:]]*(#|$)' "$2")
    shift
  else
    specs+=("$1")
  fi
  shift
done

cache=${CROSSWIRE_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/crosswire}
[[ $cache == /* ]] || cache=$PWD/$cache
digest=$(printf '%s\n' "${specs[@]}" | sha256sum)
prefix=$cache/envs/$name-${digest:0:8}

# A conda environment cannot be renamed into place, so this marker is what commits it.
marker=$prefix/.complete
finish_if_complete() {
  if [[ -e $marker ]]; then
    printf '%s\n' "$prefix"
    exit 0
  fi
}
finish_if_complete

manager=
for candidate in micromamba mamba conda "${MAMBA_EXE-}" "${CONDA_EXE-}"; do
  if manager=$(command -v "$candidate"); then break; fi
done
[[ -n $manager ]] || exit 3

# The cache holds executable code, so it is private.
(umask 077 && mkdir -p "$cache/envs")
exec 9>"$prefix.lock"
if ! flock -n 9; then
  echo "crosswire: waiting for another process to set up $name" >&2
  flock 9
fi
finish_if_complete

echo "crosswire: setting up $name from conda-forge with ${manager##*/} (once; log: $prefix.log)" >&2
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
"$manager" create --yes --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}" \
  >"$prefix.log" 2>&1 </dev/null 9>&- || status=$?
kill "$ticker"
if ((status != 0)); then
  tail -n 20 "$prefix.log" >&2
  echo "crosswire: ${manager##*/} could not install ${specs[*]}" >&2
  exit 1
fi
touch "$marker"
echo "crosswire: $name is ready after $((SECONDS - started)) s" >&2
finish_if_complete
