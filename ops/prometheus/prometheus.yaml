global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

# Compose's DNS gives a service's name one address for each of its containers.
scrape_configs:
  - job_name: factstream
    dns_sd_configs:
      - {names: [worker], type: A, port: 9100, refresh_interval: 15s}
  - job_name: factstream-notify
    dns_sd_configs:
      - {names: [notify], type: A, port: 9100}
  - job_name: vllm
    dns_sd_configs:
      - {names: [vllm], type: A, port: 8000}
