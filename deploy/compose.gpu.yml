# All ten folds on one GPU: docker compose -f docker-compose.yml -f deploy/compose.gpu.yml up --build
x-gpu: &gpu
  image: sonofold:0.4.1-cuda
  environment: { SONOFOLD_DEVICE: cuda }
  deploy: { resources: { reservations: { devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }] } } }

services:
  fold-0:
    <<: *gpu
    build: { context: ., dockerfile: deploy/Dockerfile, target: cuda }
  fold-1: *gpu
  fold-2: *gpu
  fold-3: *gpu
  fold-4: *gpu
  fold-5: *gpu
  fold-6: *gpu
  fold-7: *gpu
  fold-8: *gpu
  fold-9: *gpu
