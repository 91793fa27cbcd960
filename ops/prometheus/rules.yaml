# The workers are the job "factstream", and `factstream serve` is "factstream-serve".
# docs/operations.md explains each alert.
groups:
  - name: factstream-workers
    rules:
      - alert: FactstreamNoWorker
        expr: |
          absent(factstream_ready{job="factstream"} == 1)
          unless on () factstream_dependency_up{job="factstream"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready, so nothing is being checked.
          runbook: docs/operations.md#no-worker

      - alert: FactstreamWorkerNotReady
        expr: |
          up{job="factstream"}
          unless on (instance) factstream_ready{job="factstream"} == 1
          unless on (instance) factstream_dependency_up{job="factstream"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The worker {{ $labels.instance }} is not ready.
          runbook: docs/operations.md#worker-not-ready

      - alert: FactstreamWorkerRestarting
        expr: changes(process_start_time_seconds{job="factstream"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The worker {{ $labels.instance }} keeps restarting.
          runbook: docs/operations.md#worker-restarting

      # Age means the same at any volume, as lag does not. The maximum bridges a rebalance.
      - alert: FactstreamFallingBehind
        expr: max(max_over_time(factstream_oldest_waiting_age_seconds{job="factstream"}[2m])) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Messages wait for more than 5 minutes.
          runbook: docs/operations.md#falling-behind

      - alert: FactstreamStalled
        expr: |
          sum by (instance) (factstream_lag_records{job="factstream"}) > 0
          unless on (instance) increase(factstream_messages_total{job="factstream"}[10m]) > 0
          unless on (instance) increase(factstream_corrections_total{job="factstream"}[10m]) > 0
          unless on (instance) factstream_dependency_up{job="factstream"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The worker {{ $labels.instance }} has records waiting, and publishes nothing.
          runbook: docs/operations.md#stalled

      # increase() misses what a new worker counted before its first scrape, hence the second part.
      - alert: FactstreamDeadLetters
        expr: |
          group by (reason) (
            increase(factstream_dead_letters_total{job="factstream"}[15m]) > 0
            or factstream_dead_letters_total{job="factstream"} > 0
              and on (instance) time() - process_start_time_seconds{job="factstream"} < 900
          )
        labels: {severity: warning}
        annotations:
          summary: Messages were dead-lettered as {{ $labels.reason }}.
          runbook: docs/operations.md#dead-letters

      # A worker finds such a loss as it starts, so here the second part is the usual case.
      - alert: FactstreamOffsetsLost
        expr: |
          group by (topic) (
            increase(factstream_lost_offsets_total{job="factstream"}[1h]) > 0
            or factstream_lost_offsets_total{job="factstream"} > 0
              and on (instance) time() - process_start_time_seconds{job="factstream"} < 3600
          )
        labels: {severity: critical}
        annotations:
          summary: Retention removed records of {{ $labels.topic }} before they were checked.
          runbook: docs/operations.md#offsets-lost

  - name: factstream-dependencies
    rules:
      - alert: FactstreamDependencyDown
        expr: min by (dependency) (factstream_dependency_up{job="factstream"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Workers are paused until {{ $labels.dependency }} works again.
          runbook: docs/operations.md#dependency-down

      - alert: FactstreamWebBudgetSpent
        expr: |
          sum by (reason) (increase(
            factstream_web_gaps_total{job="factstream", reason=~"web_cap_reached|web_credit_exhausted"}[15m]
          )) > 0
        labels: {severity: warning}
        annotations:
          summary: Claims go unchecked, with {{ $labels.reason }}.
          runbook: docs/operations.md#web-budget-spent

      # One running request already shows as 100%, so it counts only while messages wait.
      - alert: FactstreamGPUSaturated
        expr: |
          max by (uuid) (avg_over_time(factstream_gpu_utilization_ratio{job="factstream"}[5m])) > 0.9
          and on () max_over_time(factstream_oldest_waiting_age_seconds{job="factstream"}[2m]) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The GPU {{ $labels.uuid }} is always busy, and messages wait.
          runbook: docs/operations.md#gpu-saturated

      - alert: FactstreamLLMServerSaturated
        expr: |
          max by (instance) (avg_over_time(vllm:kv_cache_usage_perc[5m])) > 0.9
          and on (instance) avg_over_time(vllm:num_requests_waiting[5m]) >= 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: vLLM at {{ $labels.instance }} has a full KV cache, and requests wait.
          runbook: docs/operations.md#llm-server-saturated

  - name: factstream-verdicts
    interval: 1m
    rules:
      - record: topic_outcome:factstream_verdicts:increase30m
        expr: |
          sum by (topic, outcome) (increase(
            factstream_messages_total{job="factstream", outcome!~"deleted|skipped|dead_letter"}[30m]
          ))
      - record: topic_outcome:factstream_verdicts:increase6h_before
        expr: |
          sum by (topic, outcome) (increase(
            factstream_messages_total{job="factstream", outcome!~"deleted|skipped|dead_letter"}[6h] offset 30m
          ))
      - record: topic_outcome:factstream_verdicts:share30m
        expr: |
          topic_outcome:factstream_verdicts:increase30m
          / on (topic) group_left () (sum by (topic) (topic_outcome:factstream_verdicts:increase30m) > 0)
      - record: topic_outcome:factstream_verdicts:usual_share
        expr: |
          topic_outcome:factstream_verdicts:increase6h_before
          / on (topic) group_left () (sum by (topic) (topic_outcome:factstream_verdicts:increase6h_before) >= 200)
      # Large enough to matter, beyond chance (5 standard errors), and more than a handful.
      - record: topic_outcome:factstream_verdicts:share_jump
        expr: |
          (
            topic_outcome:factstream_verdicts:share30m - topic_outcome:factstream_verdicts:usual_share
            > 5 * sqrt(
              topic_outcome:factstream_verdicts:usual_share * (1 - topic_outcome:factstream_verdicts:usual_share)
              / on (topic) group_left () sum by (topic) (topic_outcome:factstream_verdicts:increase30m)
            )
          ) > clamp_max(topic_outcome:factstream_verdicts:usual_share, 0.15)
          and topic_outcome:factstream_verdicts:increase30m >= 20

      - alert: FactstreamRefutedShareJumped
        expr: topic_outcome:factstream_verdicts:share_jump{outcome="refuted"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Far more of {{ $labels.topic }} is refuted than usual.
          runbook: docs/operations.md#refuted-share-jumped

      - alert: FactstreamUncheckedShareJumped
        expr: topic_outcome:factstream_verdicts:share_jump{outcome="unchecked"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Far more of {{ $labels.topic }} is unchecked than usual.
          runbook: docs/operations.md#unchecked-share-jumped

  # Only answers that brought their context: most posts score low against an index.
  - name: factstream-scores
    interval: 1m
    rules:
      - record: variant:factstream_scored:increase30m
        expr: |
          sum by (variant) (increase(factstream_score_count{job=~"factstream|factstream-serve", context="true", variant!=""}[30m]))
          or label_replace(
            sum(increase(factstream_score_count{job=~"factstream|factstream-serve", context="true"}[30m])),
            "variant", "all", "", ""
          )
      - record: variant:factstream_scored:increase6h_before
        expr: |
          sum by (variant) (increase(factstream_score_count{job=~"factstream|factstream-serve", context="true", variant!=""}[6h] offset 30m))
          or label_replace(
            sum(increase(factstream_score_count{job=~"factstream|factstream-serve", context="true"}[6h] offset 30m)),
            "variant", "all", "", ""
          )
      - record: variant:factstream_ungrounded:increase30m
        expr: |
          sum by (variant) (increase(factstream_ungrounded_total{job=~"factstream|factstream-serve", context="true", variant!=""}[30m]))
          or label_replace(
            sum(increase(factstream_ungrounded_total{job=~"factstream|factstream-serve", context="true"}[30m])),
            "variant", "all", "", ""
          )
      - record: variant:factstream_ungrounded:increase6h_before
        expr: |
          sum by (variant) (increase(factstream_ungrounded_total{job=~"factstream|factstream-serve", context="true", variant!=""}[6h] offset 30m))
          or label_replace(
            sum(increase(factstream_ungrounded_total{job=~"factstream|factstream-serve", context="true"}[6h] offset 30m)),
            "variant", "all", "", ""
          )
      - record: variant:factstream_ungrounded:share30m
        expr: variant:factstream_ungrounded:increase30m / (variant:factstream_scored:increase30m > 0)
      - record: variant:factstream_ungrounded:share_before
        expr: |
          variant:factstream_ungrounded:increase6h_before
          / (variant:factstream_scored:increase6h_before >= 200)
      # A new or rare variant has no past of its own, so it is held to that of all answers.
      - record: variant:factstream_ungrounded:usual_share
        expr: |
          variant:factstream_ungrounded:share_before and variant:factstream_scored:increase30m offset 6h
          or variant:factstream_scored:increase30m * 0
            + on () group_left () variant:factstream_ungrounded:share_before{variant="all"}

      # Large enough to matter, beyond chance (5 standard errors), and more than a handful.
      - alert: FactstreamUngroundedRateRose
        expr: |
          (
            variant:factstream_ungrounded:share30m - variant:factstream_ungrounded:usual_share
            > 5 * sqrt(
              variant:factstream_ungrounded:usual_share * (1 - variant:factstream_ungrounded:usual_share)
              / variant:factstream_scored:increase30m
            )
          ) > clamp_max(variant:factstream_ungrounded:usual_share, 0.1)
          and variant:factstream_ungrounded:increase30m >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Far more answers are ungrounded than usual ({{ $labels.variant }}).
          runbook: docs/operations.md#ungrounded-rate-rose

  # A notifier is optional, so one counts as down only if it was seen in the last day.
  - name: factstream-notify
    rules:
      - alert: FactstreamNotificationsLate
        expr: |
          count(last_over_time(factstream_notify_ready{job="factstream-notify"}[1d]))
            unless on () factstream_notify_ready{job="factstream-notify"}
          or min(factstream_notify_ready{job="factstream-notify"}) == 0
          or max(factstream_notify_oldest_waiting_age_seconds{job="factstream-notify"}) > 300
          or max(factstream_notify_lag_records{job="factstream-notify"}) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Cases and alerts are not reaching the webhook in time.
          runbook: docs/operations.md#notifications-late

      - alert: FactstreamNotificationsRefused
        expr: |
          max(factstream_notify_refused_events{job="factstream-notify"}) > 0
          or max(increase(factstream_notify_superseded_total{job="factstream-notify"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The webhook keeps refusing some events.
          runbook: docs/operations.md#notifications-refused

      # It finds out as it starts, so the counter's first value may already be 1.
      - alert: FactstreamNotificationsMissed
        expr: max(factstream_notify_rebuilds_total{job="factstream-notify"}) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka may have removed results before the notifier read them.
          runbook: docs/operations.md#notifications-missed
