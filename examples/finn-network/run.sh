#!/usr/bin/env bash
# A Brevitas network from elsewhere becomes verified RTL, in the current folder.
set -euo pipefail

python "$(dirname "$0")/network.py" network.onnx
irdc build network.onnx --board pynq-z2 -o bundle
irdc verify bundle
