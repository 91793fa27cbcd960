# Gives the workers the machine's GPUs, for their own models and for the GPU metrics. Each waits
# for vLLM, and then takes the one with the most free memory, or the CPU if none has room.
services:
  worker:
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
