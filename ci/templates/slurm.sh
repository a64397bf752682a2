#!/usr/bin/env bash
# Usage: slurm.sh SHARDS FOLDER [RUN_OPTION...]
#
# Runs the cases as a Slurm job array, merges the shards into FOLDER, and exits as the merge does.
# The nodes must share FOLDER and the command, $CROSSWIRE or else crosswire. Ask for resources with
# sbatch's own variables, such as SBATCH_PARTITION and SBATCH_GRES=gpu:2.
set -euo pipefail

if (($# < 2)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: slurm.sh SHARDS FOLDER [RUN_OPTION...]" >&2
  exit 2
fi
shards=$1
mkdir -p -- "$2"
folder=$(realpath -- "$2")
shift 2
program=$(command -v "${CROSSWIRE:-crosswire}") || { echo "slurm.sh: there is no crosswire command" >&2; exit 2; }

# The job's number is in each name, so that an earlier run's shard never stands in for a lost one.
array=$(sbatch --parsable --job-name crosswire --array "1-$shards" \
  --output "${folder//%/%%}/%A-%a.log" /dev/stdin "$program" "$folder" "$shards" "$@" <<'JOB'
#!/bin/bash
exec "$1" run --shard "$SLURM_ARRAY_TASK_ID/$3" --json "$2/$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID.json" "${@:4}"
JOB
)
array=${array%%;*}

# After any ending: a failed shard has a report too, and a missing one is for the merge to refuse.
status=0
env -u SBATCH_GRES -u SBATCH_GPUS sbatch --quiet --wait --job-name crosswire-merge --dependency "afterany:$array" \
  --output "${folder//%/%%}/merge.log" /dev/stdin "$program" "$folder" "$array" <<'JOB' || status=$?
#!/bin/bash
rm -f "$2"/report.{json,xml,html}
exec "$1" merge "$2/$3"-*.json --json "$2/report.json" --junit "$2/report.xml" --html "$2/report.html"
JOB
cat "$folder/merge.log"
exit "$status"
