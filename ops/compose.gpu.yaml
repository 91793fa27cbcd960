# Gives the workers the machine's GPUs, for their own models and for the GPU metrics.
services:
  worker:
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
