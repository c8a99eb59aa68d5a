#!/usr/bin/env bash
# Compares the method in median_sign.py with IR-DC Net, and builds it, in the current folder.
# Usage: run.sh DATA [--seeds N] [--set KEY=VALUE]...
set -euo pipefail
data=$1
shift
here=$(dirname "$0")

irdc compare ir-dc "bnn+$here/median_sign.py" --base ssd-small --data "$data" \
  -o comparison "$@"
runs=(comparison/runs/bnn+median_sign-*)
irdc build "${runs[0]}" --board pynq-z2 -o bundle
irdc verify bundle --data "$data" --limit 2 --model "${runs[0]}"
