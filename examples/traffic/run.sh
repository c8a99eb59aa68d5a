#!/usr/bin/env bash
# From labelled road scenes to counts of the vehicles in two videos, in the current folder.
# Usage: run.sh DATA VIDEO VIDEO [--set KEY=VALUE]...
set -euo pipefail
data=$1 first=$2 second=$3
shift 3

# The run keeps the threshold that has the best F1 on its validation pictures.
irdc train finetune --data "$data" --out run "$@"

# plots/threshold.png shows what another threshold would gain and lose.
irdc eval run --data "$data" -o plots

# The bundle uses the run's threshold, unless THRESHOLD gives another.
irdc build run --board pynq-z2 -o bundle
irdc detect bundle "$first" "$second" --backend "${BACKEND:-cpu}" \
  ${THRESHOLD:+--threshold "$THRESHOLD"} \
  --track --line "${LINE:-road=0%,50%,100%,50%}" -o counted --json > counts.jsonl
