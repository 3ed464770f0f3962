#!/usr/bin/env bash
# In a kit from `./run gpu-kit`: builds lib/libsonofold_torch.so against python3's own PyTorch.
set -euo pipefail
cd "$(dirname "$0")"
torch=$(python3 -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])')

ln -sfn "$torch/lib" torch
mkdir -p objects
printf '%s\n' common/nn/torch/*.cc common/nn/graph/*.cc common/base/{files,parallel}.cc |
  xargs -P "$(nproc)" -I {} env -C objects g++ -c ../{} -std=gnu++23 -O2 -fPIC -fopenmp-simd \
    -DNDEBUG -DABSL_DEFINE_UNQUALIFIED_STATUS_MACROS -DSONOFOLD_CUDA \
    -I .. -isystem ../include -isystem "$torch/include" \
    -isystem "${CUDA_HOME:-/usr/local/cuda}/include"
g++ -shared -o lib/libsonofold_torch.so objects/*.o lib/libabsl_*.so.* -L "$torch/lib" \
  -Wl,--no-as-needed,-rpath,"\$ORIGIN:$torch/lib" -ltorch -ltorch_cpu -ltorch_cuda -lc10 -lc10_cuda
