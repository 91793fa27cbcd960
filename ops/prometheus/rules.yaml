# The workers are the job "factstream", and `factstream serve` is "factstream-serve".
# `make generate` writes the runbook, docs/reference/alerts.md, from the annotations.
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
          description: |
            For 5 minutes no worker has been ready, and none reports an outage. Messages wait in
            Kafka until their retention ends.

            Read a worker's log and its `/readyz`, since a first start may still be loading models.
            Run `factstream doctor` with its settings. If the workers are fine, look at Prometheus's
            targets.
          runbook: docs/reference/alerts.md#no-worker

      - alert: FactstreamWorkerNotReady
        expr: |
          up{job="factstream"}
          unless on (instance) factstream_ready{job="factstream"} == 1
          unless on (instance) factstream_dependency_up{job="factstream"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The worker {{ $labels.instance }} is not ready.
          description: |
            A worker has not been ready, or could not be scraped, for 15 minutes. Its `/readyz` says
            why. "Kafka takes no commits" and "joining the group" point to the brokers or the
            network.
          runbook: docs/reference/alerts.md#worker-not-ready

      - alert: FactstreamWorkerRestarting
        expr: changes(process_start_time_seconds{job="factstream"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The worker {{ $labels.instance }} keeps restarting.
          description: |
            A worker has restarted three times in 30 minutes. Exit status 137 usually means the
            memory limit, and with 2 its last log line has the cause. If one record kills it, that
            record is dead-lettered after about four restarts.
          runbook: docs/reference/alerts.md#worker-restarting

      # Age means the same at any volume, as lag does not. The maximum bridges a rebalance.
      - alert: FactstreamFallingBehind
        expr: max(max_over_time(factstream_oldest_waiting_age_seconds{job="factstream"}[2m])) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Messages wait for more than 5 minutes.
          description: |
            For 10 minutes, a worker's oldest waiting message has been more than 5 minutes old.

            If the lag is shrinking, wait. If model time is near 100% on every worker, add workers,
            up to the number of partitions. If one partition has all the lag, one key is too busy
            and more workers will not help. If the time goes to a service, scale it or raise its
            rate limit. To shed load, set `--no-correct` or `--max-age`.
          runbook: docs/reference/alerts.md#falling-behind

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
          description: |
            A worker has had records waiting for 5 minutes and has published nothing for 10, with no
            dependency down.

            If its `/healthz` fails, restart it, which loses nothing. Otherwise look in its log for
            overrun deadlines, or for Kafka refusing results. A few very long answers can also keep
            a CPU this busy.
          runbook: docs/reference/alerts.md#stalled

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
          description: |
            Messages were dead-lettered in the last 15 minutes, and `factstream dead-letters
            --reason REASON` lists the causes.

            For `unreadable` and `refused`, fix the producer or the format settings. For the others,
            fix the cause and run `factstream dead-letters replay --reason REASON --since TIME`.
          runbook: docs/reference/alerts.md#dead-letters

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
          description: |
            In the last hour, retention removed records before they were checked. They have no
            verdict, and a lost edit or delete leaves the earlier verdict standing.

            Raise the topic's `retention.ms` and `retention.bytes` at once. The worker's log has the
            lost offsets, so send those messages again from their source. Then deal with the lag.
          runbook: docs/reference/alerts.md#offsets-lost

  - name: factstream-dependencies
    rules:
      - alert: FactstreamDependencyDown
        expr: min by (dependency) (factstream_dependency_up{job="factstream"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Workers are paused until {{ $labels.dependency }} works again.
          description: |
            Messages have waited 2 minutes for an outside service. Workers resume by themselves, and
            nothing is lost or labelled meanwhile. The log line "Pausing at" has the cause.

            For `llm` or `opensearch`, run `factstream doctor`. For `wikipedia`, `serper`, `searxng`
            or `jina`, check the service and its key, or restart without `--web-search` and
            `--web-topics`. For `schema_registry`, check its address and login. For `reviews`, check
            the reviews topic and its access rules. For `gpu`, free some of its memory. For
            `web-usage-file`, make its disk writable.
          runbook: docs/reference/alerts.md#dependency-down

      - alert: FactstreamWebBudgetSpent
        expr: |
          sum by (reason) (increase(
            factstream_web_gaps_total{job="factstream", reason=~"web_cap_reached|web_credit_exhausted"}[15m]
          )) > 0
        labels: {severity: warning}
        annotations:
          summary: Claims go unchecked, with {{ $labels.reason }}.
          description: |
            Claims went unchecked in the last 15 minutes for want of searches.

            For `web_cap_reached`, raise `--web-searches-per-day` or `--web-pages-per-day`, or wait
            for 00:00 UTC. For `web_credit_exhausted`, buy credit. Then run `factstream recheck
            --all` over that time.
          runbook: docs/reference/alerts.md#web-budget-spent

      # One running request already shows as 100%, so it counts only while messages wait.
      - alert: FactstreamGPUSaturated
        expr: |
          max by (uuid) (avg_over_time(factstream_gpu_utilization_ratio{job="factstream"}[5m])) > 0.9
          and on () max_over_time(factstream_oldest_waiting_age_seconds{job="factstream"}[2m]) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The GPU {{ $labels.uuid }} is always busy, and messages wait.
          description: |
            For 15 minutes a GPU has been over 90% busy, while messages wait for more than a minute.

            See with `nvidia-smi` whether another process uses it, and on the dashboard whether it
            is at its power limit. If batches are small, raise `--max-in-flight`. Otherwise add a
            GPU, or give the LLM fewer `--llm-steps`.
          runbook: docs/reference/alerts.md#gpu-saturated

      - alert: FactstreamLLMServerSaturated
        expr: |
          max by (instance) (avg_over_time(vllm:kv_cache_usage_perc[5m])) > 0.9
          and on (instance) avg_over_time(vllm:num_requests_waiting[5m]) >= 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: vLLM at {{ $labels.instance }} has a full KV cache, and requests wait.
          description: |
            For 15 minutes vLLM has had requests queued, with its KV cache over 90% full.

            Raise its `gpu-memory-utilization`, use a smaller model, or add a server. Until then,
            lower `--llm-concurrency`, so that requests wait in the workers and do not time out.
          runbook: docs/reference/alerts.md#llm-server-saturated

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
          description: |
            A topic's share of refuted verdicts in the last 30 minutes has doubled or risen by 15
            points against the 6 hours before, by more than 5 standard errors. It takes 20 such
            verdicts, and 200 verdicts in those 6 hours.

            Open the monitor. If one or two claims account for it and their quotes do contradict
            them, a falsehood is spreading. If many unrelated claims are refuted, suspect false
            accusations, and compare `provenance` from before and after for a new index or model.
            Then pause whatever acts on verdicts, roll the change back, and run `factstream recheck
            --all` over that time.
          runbook: docs/reference/alerts.md#refuted-share-jumped

      - alert: FactstreamUncheckedShareJumped
        expr: topic_outcome:factstream_verdicts:share_jump{outcome="unchecked"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Far more of {{ $labels.topic }} is unchecked than usual.
          description: |
            A topic's share of `unchecked` verdicts has jumped, by the same test as for refuted
            ones.

            The dashboard's "Why unchecked" has the reason. `no_evidence_source` means that a worker
            was started without its index, and `too_old` that `--max-age` is shedding a backlog.
            `unsupported_language` points to a change in the input, and the LLM's reasons to a
            change in its model or server.
          runbook: docs/reference/alerts.md#unchecked-share-jumped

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
          description: |
            Among answers with their own context, the share that scored under 0.5 in the last 30
            minutes has doubled or risen by 10 points against the 6 hours before, by more than 5
            standard errors. It takes 20 such answers, and 200 answers in those 6 hours. A new or
            rare `variant` is compared with `all` answers. The alert ends as the new rate becomes
            usual, even if nothing was fixed.

            If one model or prompt rose, read some of its verdicts, and roll it back if they are
            right. If all rose together, look at the answers' `evidence`, since a retriever that
            returns nothing makes every answer ungrounded. Otherwise compare `provenance` from
            before and after.
          runbook: docs/reference/alerts.md#ungrounded-rate-rose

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
          description: |
            For 10 minutes a notifier has been down, not ready or 10,000 results behind, or has had
            an event waiting for over 5 minutes. Nothing is lost while Kafka keeps the results. If
            you removed the notifier, the alert ends after a day.

            Its `/readyz` says whether Kafka or the receiver is at fault, and `factstream notify
            --ping` tries the receiver. A 401 usually means a wrong secret, and Slack answers 404 or
            410 once a webhook is gone. If the receiver is only slow, send it less with
            `--webhook-events`.
          runbook: docs/reference/alerts.md#notifications-late

      - alert: FactstreamNotificationsRefused
        expr: |
          max(factstream_notify_refused_events{job="factstream-notify"}) > 0
          or max(increase(factstream_notify_superseded_total{job="factstream-notify"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The webhook keeps refusing some events.
          description: |
            The receiver keeps refusing an event, or a refused one was replaced by a newer one in
            the last hour. Other cases are not held up.

            `factstream notify --refused list` prints each event with the receiver's status. If all
            are refused, check `--webhook-format` and the secret. Each is tried again within 10
            minutes. To give them up, stop the notifier and run `factstream notify --refused
            discard`.
          runbook: docs/reference/alerts.md#notifications-refused

      # It finds out as it starts, so the counter's first value may already be 1.
      - alert: FactstreamNotificationsMissed
        expr: max(factstream_notify_rebuilds_total{job="factstream-notify"}) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka may have removed results before the notifier read them.
          description: |
            The notifier was away for longer than Kafka keeps results, or the result topics were
            replaced. Cases from the gap were neither opened nor withdrawn.

            The log line "Rebuilding the store" has the cause. If the inputs remain, run a second
            group of workers over that time. A restart of the notifier ends the alert.
          runbook: docs/reference/alerts.md#notifications-missed
