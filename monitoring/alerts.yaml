# Prometheus alerting rules for Berth. List this file under `rule_files`, or put `groups` in a PrometheusRule.
groups:
  - name: berth
    rules:
      - alert: BerthNotReady
        expr: max(berth_ready) == 0 or absent(berth_ready)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Berth is not scheduling.
          description: It is down, or cannot read the cluster or its database. Its log says which.

      - alert: BerthConfigRefused
        expr: berth_config_refused == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Berth has refused a change to its config.
          description: It runs on the old one, and may not start again. Its log says why.

      - alert: BerthCertificateExpiring
        expr: (berth_certificate_end_timestamp_seconds > 0) - time() < 14 * 24 * 3600
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Berth's certificate has not been renewed.
          description: It expires within 14 days. Under the chart, "berth doctor" says why.

      - alert: BerthCyclesSlow
        expr: histogram_quantile(0.99, sum by (le, step) (rate(berth_cycle_seconds_bucket[10m]))) > 2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Berth's cycles are slow to {{ $labels.step }}.
          description: A slow commit points to the database, and a slow decision to a lack of CPU.

      - alert: BerthBindingsFailing
        expr: >
          sum(rate(berth_binding_seconds_count{result!="done"}[10m]))
          / sum(rate(berth_binding_seconds_count[10m])) > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of Berth's bindings fail.
          description: An admission webhook may be refusing them. `berth describe` shows the cause for a group.

      - alert: BerthGroupsRequeued
        expr: sum by (cause) (increase(berth_requeues_total{cause!="Preempted"}[30m])) > 10
        labels: { severity: warning }
        annotations:
          summary: Many groups have gone back to the queue ({{ $labels.cause }}).

      - alert: BerthPoolUnusable
        expr: berth_pool_usable == 0 and on () sum(berth_waiting_groups{reason="WaitingForPool"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Pool {{ $labels.pool }} has no recent figures, and groups are waiting for pools.
          description: "`berth pools` shows the problem."

      - alert: BerthScaleUpFailing
        expr: berth_scale_up_groups{state="failed"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The autoscaler cannot add nodes for waiting groups.
          description: "`berth describe` shows its reason."

      - alert: BerthHoldDisplaced
        expr: berth_holds{state="displaced"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A hold has lost its room, and no other is free.
          description: Its node is gone, or another scheduler has put pods there.
