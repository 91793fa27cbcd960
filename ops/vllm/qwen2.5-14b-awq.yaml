# For a 24 GB GPU. The 4-bit weights take 10 GB, and the server stops at 80% of the card, which
# leaves room for one worker's own models.
#   vllm serve --config ops/vllm/qwen2.5-14b-awq.yaml
model: Qwen/Qwen2.5-14B-Instruct-AWQ
host: 127.0.0.1
port: 8000
max-model-len: 8192
gpu-memory-utilization: 0.8
max-num-seqs: 32
enable-prefix-caching: true
enable-prompt-tokens-details: true
# Without it, the model's own repetition penalty would work against copying a sentence.
generation-config: vllm
