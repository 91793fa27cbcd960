# The model of the Mask-to-Correct paper. Its weights take 66 GB, so it needs an 80 GB GPU, or two
# of 48 GB with tensor-parallel-size: 2.
#   vllm serve --config ops/vllm/qwen2.5-32b.yaml
model: Qwen/Qwen2.5-32B-Instruct
host: 127.0.0.1
port: 8000
dtype: bfloat16
max-model-len: 8192
gpu-memory-utilization: 0.95
max-num-seqs: 32
enable-prefix-caching: true
enable-prompt-tokens-details: true
# Without it, the model's own repetition penalty would work against copying a sentence.
generation-config: vllm
