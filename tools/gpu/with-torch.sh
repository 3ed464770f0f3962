#!/usr/bin/env bash
# In a kit, after build.sh: runs a command with the host's PyTorch. Its library is loaded first, so
# that it calls the MKL within it and not the stub that OpenCV loads.
torch=$(dirname "$(readlink -f "$0")")/torch
exec env LD_LIBRARY_PATH="$torch${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" LD_PRELOAD=libtorch_cpu.so "$@"
