#!/usr/bin/env bash
# A float YOLOX becomes a verified PYNQ-Z2 bundle that gives boxes, in the current folder.
# It needs no training, only a folder of pictures like those that the camera will see.
# Usage: run.sh YOLOX.onnx PICTURES [coco|voc|NAMES.txt]
set -euo pipefail

irdc import "$1" --head yolox --classes "${3:-coco}" --bgr --mean 0 --std 1 \
    --calibrate "$2" -o yolox-8bit.onnx
irdc build yolox-8bit.onnx --board pynq-z2 --schedule looped -o bundle
irdc verify bundle "$2" --limit 1
irdc detect yolox-8bit.onnx samples -o boxes
