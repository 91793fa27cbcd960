# promtool test rules rules_test.yaml
# Each check lists every alert that fires at that time, so it also shows that the others are quiet.
rule_files: [rules.yaml]
evaluation_interval: 1m
group_eval_order: [factstream-workers, factstream-dependencies, factstream-verdicts, factstream-scores, factstream-notify]

tests:
  - name: no worker at all
    interval: 1m
    input_series: []
    promql_expr_test:
      - eval_time: 4m
        expr: &firing 'group without (alertstate, severity, job) (ALERTS{alertstate="firing"})'
        exp_samples: []
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamNoWorker"}'}

  - name: an idle stream
    interval: 1m
    input_series:
      - series: 'up{job="factstream", instance="a"}'
        values: 1x480
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x480
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0x480
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="refuted"}'
        values: 0x480
      - series: 'factstream_lag_records{job="factstream", instance="a", topic="posts", partition="0"}'
        values: 0x480
      - series: 'factstream_oldest_waiting_age_seconds{job="factstream", instance="a"}'
        values: 0x480
      - series: 'factstream_dead_letters_total{job="factstream", instance="a", reason="timed_out"}'
        values: 0x480
      - series: 'factstream_lost_offsets_total{job="factstream", instance="a", topic="posts"}'
        values: 0x480
      - series: 'process_start_time_seconds{job="factstream", instance="a"}'
        values: 0x480
    promql_expr_test:
      - {eval_time: 20m, expr: *firing, exp_samples: []}
      - {eval_time: 480m, expr: *firing, exp_samples: []}

  - name: one slow message after a quiet hour
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x80
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0x62 1x17
      - series: 'factstream_lag_records{job="factstream", instance="a", topic="posts", partition="0"}'
        values: 0x59 1x2 0x17
      - series: 'factstream_oldest_waiting_age_seconds{job="factstream", instance="a"}'
        values: 0x59 30 90 150 0x17
    promql_expr_test:
      - {eval_time: 62m, expr: *firing, exp_samples: []}
      - {eval_time: 66m, expr: *firing, exp_samples: []}
      - {eval_time: 80m, expr: *firing, exp_samples: []}

  - name: a restart, which resets counters that were above 0
    interval: 1m
    input_series:
      - series: 'up{job="factstream", instance="a"}'
        values: 1x19 0 1x39
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x19 stale 0 0 1x37
      - series: 'process_start_time_seconds{job="factstream", instance="a"}'
        values: -9000x19 stale 1250x39
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 500+10x19 stale 0 0 10+10x37
      - series: 'factstream_dead_letters_total{job="factstream", instance="a", reason="timed_out"}'
        values: 7x19 stale 0x39
      - series: 'factstream_lost_offsets_total{job="factstream", instance="a", topic="posts"}'
        values: 90x19 stale 0x39
      - series: 'factstream_lag_records{job="factstream", instance="a", topic="posts", partition="0"}'
        values: 5x19 stale _ _ 5x37
      - series: 'factstream_oldest_waiting_age_seconds{job="factstream", instance="a"}'
        values: 3x19 stale 0 0 200 100 3x35
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 22m, expr: *firing, exp_samples: []}
      - {eval_time: 25m, expr: *firing, exp_samples: []}
      - {eval_time: 40m, expr: *firing, exp_samples: []}

  - name: the last worker goes
    interval: 1m
    input_series:
      - series: 'up{job="factstream", instance="a"}'
        values: 1x9 stale
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x9 stale
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamNoWorker"}'}

  - name: of three workers, one never gets ready and one cannot be scraped
    interval: 1m
    input_series:
      - series: 'up{job="factstream", instance="a"}'
        values: 1x30
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x30
      - series: 'up{job="factstream", instance="b"}'
        values: 1x30
      - series: 'factstream_ready{job="factstream", instance="b"}'
        values: 0x30
      - series: 'up{job="factstream", instance="c"}'
        values: 0x30
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamWorkerNotReady", instance="b"}'}
          - {value: 1, labels: '{alertname="FactstreamWorkerNotReady", instance="c"}'}

  - name: a worker restarts again and again
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'process_start_time_seconds{job="factstream", instance="a"}'
        values: 0x4 300x4 600x4 900x45
    promql_expr_test:
      - {eval_time: 12m, expr: *firing, exp_samples: []}
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamWorkerRestarting", instance="a"}'}
      - {eval_time: 45m, expr: *firing, exp_samples: []}

  - name: one of two workers falls behind, through a rebalance, and catches up
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_oldest_waiting_age_seconds{job="factstream", instance="a"}'
        values: 2x60
      - series: 'factstream_ready{job="factstream", instance="b"}'
        values: 1x60
      - series: 'factstream_oldest_waiting_age_seconds{job="factstream", instance="b"}'
        values: 0+50x11 0 650+50x17 2x29
    promql_expr_test:
      - {eval_time: 15m, expr: *firing, exp_samples: []}
      - eval_time: 18m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamFallingBehind"}'}
      - {eval_time: 35m, expr: *firing, exp_samples: []}

  - name: a large lag that is worked off at once, and a short burst
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_lag_records{job="factstream", instance="a", topic="posts", partition="0"}'
        values: 50000x60
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+100000x60
      - series: 'factstream_oldest_waiting_age_seconds{job="factstream", instance="a"}'
        values: 30x19 400x4 30x35
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 25m, expr: *firing, exp_samples: []}
      - {eval_time: 32m, expr: *firing, exp_samples: []}

  - name: one of two workers stalls
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_lag_records{job="factstream", instance="a", topic="posts", partition="0"}'
        values: 3x60
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+10x60
      - series: 'factstream_ready{job="factstream", instance="b"}'
        values: 1x60
      - series: 'factstream_lag_records{job="factstream", instance="b", topic="posts", partition="0"}'
        values: 3x60
      - series: 'factstream_messages_total{job="factstream", instance="b", topic="posts", outcome="supported"}'
        values: 0+10x10 100x19 110+10x29
    promql_expr_test:
      - {eval_time: 22m, expr: *firing, exp_samples: []}
      - eval_time: 26m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamStalled", instance="b"}'}
      - {eval_time: 33m, expr: *firing, exp_samples: []}

  - name: a worker that only has corrections to publish is not stalled
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_lag_records{job="factstream", instance="a", topic="posts", partition="0"}'
        values: 16x60
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 16x60
      - series: 'factstream_corrections_total{job="factstream", instance="a", status="corrected"}'
        values: 0+1x60
    promql_expr_test:
      - {eval_time: 30m, expr: *firing, exp_samples: []}

  - name: an outage is one alert, for all workers, and no stall
    interval: 1m
    input_series:
      - series: 'up{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x4 0x25 1x29
      - series: 'factstream_dependency_up{job="factstream", instance="a", dependency="llm"}'
        values: 1x4 0x25 1x29
      - series: 'factstream_lag_records{job="factstream", instance="a", topic="posts", partition="0"}'
        values: 9x30 0x29
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 5x60
      - series: 'factstream_ready{job="factstream", instance="b"}'
        values: 1x4 0x25 1x29
      - series: 'factstream_dependency_up{job="factstream", instance="b", dependency="llm"}'
        values: 1x4 0x25 1x29
    promql_expr_test:
      - {eval_time: 6m, expr: *firing, exp_samples: []}
      - eval_time: 8m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamDependencyDown", dependency="llm"}'}
      - eval_time: 29m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamDependencyDown", dependency="llm"}'}
      - {eval_time: 32m, expr: *firing, exp_samples: []}

  - name: a blip of a dependency
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_dependency_up{job="factstream", instance="a", dependency="serper"}'
        values: 1x4 0 0 1x20
    promql_expr_test:
      - {eval_time: 6m, expr: *firing, exp_samples: []}
      - {eval_time: 8m, expr: *firing, exp_samples: []}

  - name: a single dead letter
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'process_start_time_seconds{job="factstream", instance="a"}'
        values: -9000x60
      - series: 'factstream_dead_letters_total{job="factstream", instance="a", reason="timed_out"}'
        values: 0x9 1x50
      - series: 'factstream_dead_letters_total{job="factstream", instance="b", reason="timed_out"}'
        values: 0x60
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamDeadLetters", reason="timed_out"}'}
      - {eval_time: 27m, expr: *firing, exp_samples: []}

  - name: a dead letter and lost offsets before a worker's first scrape
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x90
      - series: 'process_start_time_seconds{job="factstream", instance="a"}'
        values: _x5 280x85
      - series: 'factstream_dead_letters_total{job="factstream", instance="a", reason="timed_out"}'
        values: _x5 1x85
      - series: 'factstream_lost_offsets_total{job="factstream", instance="a", topic="posts"}'
        values: _x5 4000x85
    promql_expr_test:
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamDeadLetters", reason="timed_out"}'}
          - {value: 1, labels: '{alertname="FactstreamOffsetsLost", topic="posts"}'}
      - eval_time: 25m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamOffsetsLost", topic="posts"}'}
      - {eval_time: 70m, expr: *firing, exp_samples: []}

  - name: offsets lost by a worker that has long been running
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x90
      - series: 'process_start_time_seconds{job="factstream", instance="a"}'
        values: -9000x90
      - series: 'factstream_lost_offsets_total{job="factstream", instance="a", topic="posts"}'
        values: 10x9 25x80
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamOffsetsLost", topic="posts"}'}
      - {eval_time: 75m, expr: *firing, exp_samples: []}

  - name: the day's searches are spent, and other gaps do not count
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_web_gaps_total{job="factstream", instance="a", reason="web_cap_reached"}'
        values: 0x9 1+1x9 10x40
      - series: 'factstream_web_gaps_total{job="factstream", instance="a", reason="some_pages_unreadable"}'
        values: 0+1x60
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamWebBudgetSpent", reason="web_cap_reached"}'}
      - {eval_time: 40m, expr: *firing, exp_samples: []}

  - name: a busy GPU that two workers share keeps up, and then does not
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_gpu_utilization_ratio{job="factstream", instance="a", uuid="GPU-1"}'
        values: 1x60
      - series: 'factstream_gpu_utilization_ratio{job="factstream", instance="b", uuid="GPU-1"}'
        values: 1x60
      - series: 'factstream_oldest_waiting_age_seconds{job="factstream", instance="a"}'
        values: 5x29 120x30
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: []}
      - {eval_time: 44m, expr: *firing, exp_samples: []}
      - eval_time: 46m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamGPUSaturated", uuid="GPU-1"}'}

  - name: messages wait, but not for the GPU
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_gpu_utilization_ratio{job="factstream", instance="a", uuid="GPU-1"}'
        values: 0.3x60
      - series: 'factstream_oldest_waiting_age_seconds{job="factstream", instance="a"}'
        values: 120x60
    promql_expr_test:
      - {eval_time: 30m, expr: *firing, exp_samples: []}

  - name: vLLM has a full cache, and then a queue too
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'vllm:kv_cache_usage_perc{job="vllm", instance="v"}'
        values: 0.97x60
      - series: 'vllm:num_requests_waiting{job="vllm", instance="v"}'
        values: 0x19 12x40
      - series: 'vllm:kv_cache_usage_perc{job="vllm", instance="w"}'
        values: 0.2x60
      - series: 'vllm:num_requests_waiting{job="vllm", instance="w"}'
        values: 12x60
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - eval_time: 37m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamLLMServerSaturated", instance="v"}'}

  - name: the refuted share of one topic jumps from 5% to 30%, over two workers
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x180
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+95x120 11470+70x59
      - series: 'factstream_messages_total{job="factstream", instance="b", topic="posts", outcome="refuted"}'
        values: 0+5x120 630+30x59
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="answers", outcome="supported"}'
        values: 0+950x180
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="answers", outcome="refuted"}'
        values: 0+50x180
    promql_expr_test:
      - {eval_time: 120m, expr: *firing, exp_samples: []}
      - eval_time: 140m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamRefutedShareJumped", topic="posts", outcome="refuted"}'}

  - name: the unchecked share jumps from 40% to 75%
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x180
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+60x120 7225+25x59
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="unchecked"}'
        values: 0+40x120 4875+75x59
    promql_expr_test:
      - {eval_time: 120m, expr: *firing, exp_samples: []}
      - eval_time: 150m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamUncheckedShareJumped", topic="posts", outcome="unchecked"}'}

  - name: the unchecked share jumps from nothing
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x180
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+10x120 1200x59
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="unchecked"}'
        values: 0x120 10+10x59
    promql_expr_test:
      - {eval_time: 120m, expr: *firing, exp_samples: []}
      - eval_time: 130m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamUncheckedShareJumped", topic="posts", outcome="unchecked"}'}

  - name: ten times the volume at the same share, then a restart
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x180
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+90x120 11700+900x29 0+900x29
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="refuted"}'
        values: 0+10x120 1300+100x29 0+100x29
    promql_expr_test:
      - {eval_time: 145m, expr: *firing, exp_samples: []}
      - {eval_time: 165m, expr: *firing, exp_samples: []}

  - name: a small rise in a large stream
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x180
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+9000x180
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="refuted"}'
        values: 0+1000x120 121300+1300x59
    promql_expr_test:
      - {eval_time: 160m, expr: *firing, exp_samples: []}

  - name: a handful of refuted posts in a thin stream
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x300
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+1x300
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="refuted"}'
        values: 0x259 1+1x9 10x30
    promql_expr_test:
      - {eval_time: 280m, expr: *firing, exp_samples: []}

  - name: a thin stream doubles its share within chance
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x300
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+1x300
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="refuted"}'
        values: 0+0.25x260 65.8+0.8x39
    promql_expr_test:
      - {eval_time: 300m, expr: *firing, exp_samples: []}

  - name: a new stream has nothing to compare with
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x60
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="supported"}'
        values: 0+10x60
      - series: 'factstream_messages_total{job="factstream", instance="a", topic="posts", outcome="refuted"}'
        values: 0+90x60
    promql_expr_test:
      - {eval_time: 20m, expr: *firing, exp_samples: []}
      - {eval_time: 60m, expr: *firing, exp_samples: []}

  - name: more answers are ungrounded, with no labels named
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x180
      - series: 'factstream_score_count{job="factstream-serve", instance="a", context="true"}'
        values: 0+20x180
      - series: 'factstream_ungrounded_total{job="factstream-serve", instance="a", context="true"}'
        values: 0+2x120 248+8x59
    promql_expr_test:
      - {eval_time: 120m, expr: *firing, exp_samples: []}
      - eval_time: 150m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamUngroundedRateRose", variant="all"}'}

  - name: a new prompt is worse than the others, on too little traffic to move the total
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x240
      - series: 'factstream_score_count{job="factstream", instance="a", context="true", variant="prompt=1"}'
        values: 0+200x240
      - series: 'factstream_ungrounded_total{job="factstream", instance="a", context="true", variant="prompt=1"}'
        values: 0+20x240
      - series: 'factstream_score_count{job="factstream", instance="a", context="true", variant="prompt=2"}'
        values: _x120 0+10x119
      - series: 'factstream_ungrounded_total{job="factstream", instance="a", context="true", variant="prompt=2"}'
        values: _x120 0+4x119
    promql_expr_test:
      - {eval_time: 120m, expr: *firing, exp_samples: []}
      - eval_time: 140m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamUngroundedRateRose", variant="prompt=2"}'}
      - eval_time: 230m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamUngroundedRateRose", variant="prompt=2"}'}

  - name: a model that has always been worse is quiet until it gets worse still
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x480
      - series: 'factstream_score_count{job="factstream", instance="a", context="true", variant="model=a"}'
        values: 0+200x480
      - series: 'factstream_ungrounded_total{job="factstream", instance="a", context="true", variant="model=a"}'
        values: 0+20x480
      - series: 'factstream_score_count{job="factstream", instance="a", context="true", variant="model=b"}'
        values: 0+10x480
      - series: 'factstream_ungrounded_total{job="factstream", instance="a", context="true", variant="model=b"}'
        values: 0+4x420 1688+8x59
    promql_expr_test:
      - {eval_time: 420m, expr: *firing, exp_samples: []}
      - eval_time: 455m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamUngroundedRateRose", variant="model=b"}'}

  - name: low scores of posts, and more answers at the same rate, then a restart
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x180
      - series: 'factstream_score_count{job="factstream", instance="a", context="false"}'
        values: 0+10x120 2200+1000x59
      - series: 'factstream_ungrounded_total{job="factstream", instance="a", context="false"}'
        values: 0+5x120 1600+1000x59
      - series: 'factstream_score_count{job="factstream", instance="a", context="true"}'
        values: 0+20x120 2600+200x29 0+200x29
      - series: 'factstream_ungrounded_total{job="factstream", instance="a", context="true"}'
        values: 0+2x120 260+20x29 0+20x29
    promql_expr_test:
      - {eval_time: 145m, expr: *firing, exp_samples: []}
      - {eval_time: 165m, expr: *firing, exp_samples: []}

  - name: a few ungrounded answers in a thin stream
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x300
      - series: 'factstream_score_count{job="factstream-serve", instance="a", context="true"}'
        values: 0+1x300
      - series: 'factstream_ungrounded_total{job="factstream-serve", instance="a", context="true"}'
        values: 0x259 1+1x14 15x25
    promql_expr_test:
      - {eval_time: 285m, expr: *firing, exp_samples: []}

  - name: a receiver that is down, a backlog, and then a notifier that is gone
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x150
      - series: 'factstream_notify_ready{job="factstream-notify", instance="n"}'
        values: 1x9 0x4 1x14 0x14 1x60 stale
      - series: 'factstream_notify_oldest_waiting_age_seconds{job="factstream-notify", instance="n"}'
        values: 0x59 400x14 0x30 stale
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 42m
        expr: *firing
        exp_samples: &late
          - {value: 1, labels: '{alertname="FactstreamNotificationsLate"}'}
      - {eval_time: 55m, expr: *firing, exp_samples: []}
      - {eval_time: 72m, expr: *firing, exp_samples: *late}
      - {eval_time: 100m, expr: *firing, exp_samples: []}
      - {eval_time: 125m, expr: *firing, exp_samples: *late}

  - name: an event that is refused and discarded, and then results that were missed
    interval: 1m
    input_series:
      - series: 'factstream_ready{job="factstream", instance="a"}'
        values: 1x40
      - series: 'factstream_notify_refused_events{job="factstream-notify", instance="n"}'
        values: 0x9 1x9 0x20
      - series: 'factstream_notify_rebuilds_total{job="factstream-notify", instance="n"}'
        values: 0x29 1x10
    promql_expr_test:
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamNotificationsRefused"}'}
      - {eval_time: 25m, expr: *firing, exp_samples: []}
      - eval_time: 32m
        expr: *firing
        exp_samples:
          - {value: 1, labels: '{alertname="FactstreamNotificationsMissed"}'}
