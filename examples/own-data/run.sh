#!/usr/bin/env bash
# A folder of labelled pictures becomes a verified PYNQ-Z2 bundle, in the current folder.
# Usage: run.sh DATA [--set KEY=VALUE]..., such as --set start=irdc-voc-l
set -euo pipefail
data=$1
shift

irdc train finetune --data "$data" --out run "$@"
irdc eval run --data "$data"
irdc build run --board pynq-z2 -o bundle
irdc verify bundle --data "$data" --limit 4 --model run
