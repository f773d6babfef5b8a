# docker compose -f compose.yaml -f compose.gpu.yaml up -d
# Takes NVIDIA's Container Toolkit, and a .deb in build/ that was made with nvcc.
services:
  millwatch:
    build:
      args: {PACKAGE: prebuilt, CUDA: 13-0}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
