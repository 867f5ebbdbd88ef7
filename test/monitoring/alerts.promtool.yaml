rule_files:
  - ../../manifests/monitoring/alerts.yaml

tests:
  - name: a healthy service, with one replica down, a short burst of 401s and a few timeouts
    interval: 1m
    input_series:
      - { series: 'up{job="coder-sync",instance="a"}', values: 1x90 }
      - { series: 'up{job="coder-sync",instance="b"}', values: 0x90 }
      - { series: 'coder_sync_hook_calls_total{kind="K",reason="Ready"}', values: 0+9x90 }
      - { series: 'coder_sync_hook_calls_total{kind="K",reason="InternalError"}', values: 0x90 }
      - { series: 'coder_sync_hook_calls_total{kind="K",reason="DeletePending"}', values: 0x30 1 2 3x60 }
      - {
          series: 'coder_sync_hook_calls_total{kind="K",reason="AwaitingReport"}',
          values: 0x15 1x15 2x15 3x15 4x26,
        }
      - { series: 'coder_sync_hook_duration_seconds_bucket{kind="K",le="1"}', values: 0+9x90 }
      - { series: 'coder_sync_hook_duration_seconds_bucket{kind="K",le="+Inf"}', values: 0+9x90 }
      - { series: 'coder_sync_rejected_requests_total{code="401"}', values: 0x30 5x60 }
      - { series: 'coder_sync_rejected_requests_total{code="404"}', values: 0+1x90 }
      - { series: 'coder_sync_coder_requests_total{outcome="ok"}', values: 0+9x90 }
      - { series: 'coder_sync_coder_requests_total{outcome="timeout"}', values: 0+1x90 }
      - { series: 'coder_sync_ledger_events_total{kind="K",type="created"}', values: 0+1x90 }
      - { series: 'coder_sync_file_usable{setting="MARK_KEY_FILE"}', values: 1x30 0 1x60 }
      - { series: 'coder_sync_object_created{kind="K",name="a"}', values: 1x90 }
      - { series: 'coder_sync_object_condition{kind="K",name="a",type="Ready"}', values: 1x30 0x20 1x40 }
      - { series: 'coder_sync_object_condition{kind="K",name="a",type="Stalled"}', values: 0x30 1x5 0x55 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: [] }

  - name: every fault of a service that runs
    interval: 1m
    input_series:
      - { series: 'coder_sync_hook_calls_total{kind="K",reason="InternalError"}', values: 0x50 1x10 }
      - { series: 'coder_sync_hook_calls_total{kind="K",reason="DeletePending"}', values: 0+1x60 }
      - { series: 'coder_sync_hook_calls_total{kind="K",reason="AwaitingReport"}', values: 0+1x60 }
      - { series: 'coder_sync_hook_duration_seconds_bucket{kind="K",le="2.5"}', values: 0+8x60 }
      - { series: 'coder_sync_hook_duration_seconds_bucket{kind="K",le="5"}', values: 0+10x60 }
      - { series: 'coder_sync_hook_duration_seconds_bucket{kind="K",le="+Inf"}', values: 0+10x60 }
      - { series: 'coder_sync_rejected_requests_total{code="401"}', values: 0+1x60 }
      - { series: 'coder_sync_coder_requests_total{outcome="ok"}', values: 0+2x60 }
      - { series: 'coder_sync_coder_requests_total{outcome="timeout"}', values: 0+1x60 }
      - { series: 'coder_sync_ledger_events_total{kind="K",type="leftover"}', values: 0x20 1x40 }
      - { series: 'coder_sync_file_usable{setting="MARK_KEY_FILE",instance="a"}', values: 1x60 }
      - { series: 'coder_sync_file_usable{setting="MARK_KEY_FILE",instance="b"}', values: 0x60 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname!~"CoderSyncDown|CoderSyncObjectsNotReported"})
        eval_time: 60m
        exp_samples:
          - { labels: '{alertname="CoderSyncRequestsRefused"}', value: 1 }
          - { labels: '{alertname="CoderSyncHookErrors"}', value: 1 }
          - { labels: '{alertname="CoderSyncHooksSlow"}', value: 1 }
          - { labels: '{alertname="CoderSyncCoderFailing"}', value: 1 }
          - { labels: '{alertname="CoderSyncCleanupStuck"}', value: 1 }
          - { labels: '{alertname="CoderSyncCleanupBlocked"}', value: 1 }
          - { labels: '{alertname="CoderSyncLeftover"}', value: 1 }
          - { labels: '{alertname="CoderSyncFileUnusable"}', value: 1 }

  - name: a service that has gone quiet
    interval: 1m
    input_series:
      - { series: 'up{job="coder-sync"}', values: 1x50 0x10 }
      - { series: 'coder_sync_hook_calls_total{kind="K",reason="Ready"}', values: 0+1x10 10x50 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - { labels: '{alertname="CoderSyncDown"}', value: 1 }
          - { labels: '{alertname="CoderSyncNotCalled"}', value: 1 }
          - { labels: '{alertname="CoderSyncObjectsNotReported"}', value: 1 }

  - name: objects in trouble, beside a ready one of the same name, as two replicas of kube-state-metrics report them
    interval: 1m
    input_series:
      - series: 'coder_sync_object_created{kind="CoderProvisioner",namespace="a",name="pool",instance="1"}'
        values: 1x60
      - series: 'coder_sync_object_condition{kind="CoderProvisioner",namespace="a",name="pool",instance="1",type="Stalled",reason="KeyNameInUse"}'
        values: 1x60
      - series: 'coder_sync_object_created{kind="CoderProvisioner",namespace="a",name="pool",instance="2"}'
        values: 1x60
      - series: 'coder_sync_object_condition{kind="CoderProvisioner",namespace="a",name="pool",instance="2",type="Stalled",reason="KeyNameInUse"}'
        values: 1x60
      - series: 'coder_sync_object_created{kind="CoderProvisioner",namespace="b",name="pool"}'
        values: 1x60
      - series: 'coder_sync_object_condition{kind="CoderProvisioner",namespace="b",name="pool",type="Ready"}'
        values: 1x60
      # It has never been synced, so it has no conditions.
      - series: 'coder_sync_object_created{kind="CoderCleanup",name="cluster"}'
        values: 1x60
      # It stalls for one reason and another by turns.
      - series: 'coder_sync_object_created{kind="CoderProvisioner",namespace="a",name="flapping"}'
        values: 1x60
      - series: 'coder_sync_object_condition{kind="CoderProvisioner",namespace="a",name="flapping",type="Ready"}'
        values: 0x60
      - series: 'coder_sync_object_condition{kind="CoderProvisioner",namespace="a",name="flapping",type="Stalled",reason="A"}'
        values: 1x4 0x4 1x4 0x4 1x4 0x4 1x4 0x4 1x4 0x4 1x4 0x4
      - series: 'coder_sync_object_condition{kind="CoderProvisioner",namespace="a",name="flapping",type="Stalled",reason="B"}'
        values: 0x4 1x4 0x4 1x4 0x4 1x4 0x4 1x4 0x4 1x4 0x4 1x4
      - series: 'coder_sync_object_condition{kind="CoderControlPlane",namespace="a",name="main",type="TokenExpiring"}'
        values: 1x60
    alert_rule_test:
      - alertname: CoderSyncObjectStalled
        eval_time: 45m
        exp_alerts:
          - exp_labels:
              { severity: warning, kind: CoderProvisioner, namespace: a, name: pool, reason: KeyNameInUse }
            exp_annotations:
              summary: CoderProvisioner a/pool is stalled as KeyNameInUse. Its Ready condition says what to do.
      - alertname: CoderSyncObjectNotReady
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning, kind: CoderCleanup, name: cluster }
            exp_annotations:
              summary: CoderCleanup cluster has not been Ready for 30 minutes. Look at its conditions and events.
          - exp_labels: { severity: warning, kind: CoderProvisioner, namespace: a, name: flapping }
            exp_annotations:
              summary: CoderProvisioner a/flapping has not been Ready for 30 minutes. Look at its conditions and events.
      - alertname: CoderSyncTokenExpiring
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning, kind: CoderControlPlane, namespace: a, name: main }
            exp_annotations:
              summary: The token of CoderControlPlane a/main expires soon. Its TokenExpiring condition says when, and what to do.

  - name: a leftover that needs a person raises one alert
    interval: 1m
    input_series:
      - { series: 'up{job="coder-sync"}', values: 1x60 }
      - series: 'coder_sync_hook_calls_total{kind="CoderCleanup",reason="ManualCleanupNeeded"}'
        values: 0+1x60
      - series: 'coder_sync_hook_calls_total{kind="CoderCleanupTask",reason="ManualCleanupNeeded"}'
        values: 0+1x60
      - series: 'coder_sync_object_created{kind="CoderCleanup",namespace="monitoring",name="cluster"}'
        values: 1x60
      - series: 'coder_sync_object_condition{kind="CoderCleanup",namespace="monitoring",name="cluster",type="Stalled",reason="ManualCleanupNeeded"}'
        values: 1x60
      - series: 'coder_sync_object_created{kind="CoderCleanup",namespace="monitoring",name="namespace.a"}'
        values: 1x60
      - series: 'coder_sync_object_condition{kind="CoderCleanup",namespace="monitoring",name="namespace.a",type="Stalled",reason="ManualCleanupNeeded"}'
        values: 1x60
      - series: 'coder_sync_object_created{kind="CoderCleanupTask",namespace="monitoring",name="a.1"}'
        values: 1x60
      - series: 'coder_sync_object_condition{kind="CoderCleanupTask",namespace="monitoring",name="a.1",type="Stalled",reason="ManualCleanupNeeded"}'
        values: 1x60
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertstate="firing"}[60m]))
        eval_time: 60m
        exp_samples: [{ labels: "{}", value: 1 }]
    alert_rule_test:
      - alertname: CoderSyncObjectStalled
        eval_time: 60m
        exp_alerts:
          - exp_labels:
              {
                severity: warning,
                kind: CoderCleanup,
                namespace: monitoring,
                name: namespace.a,
                reason: ManualCleanupNeeded,
              }
            exp_annotations:
              summary: CoderCleanup namespace.a is stalled as ManualCleanupNeeded. Its Ready condition says what to do.

  - name: a leftover that is still being swept raises one alert
    interval: 1m
    input_series:
      - { series: 'up{job="coder-sync"}', values: 1x60 }
      - series: 'coder_sync_hook_calls_total{kind="CoderCleanup",reason="Sweeping"}'
        values: 0+1x60
      - series: 'coder_sync_hook_calls_total{kind="CoderCleanupTask",reason="Sweeping"}'
        values: 0+1x60
      - series: 'coder_sync_object_created{kind="CoderCleanup",namespace="monitoring",name="cluster"}'
        values: 1x60
      - series: 'coder_sync_object_created{kind="CoderCleanup",namespace="monitoring",name="namespace.a"}'
        values: 1x60
      - series: 'coder_sync_object_created{kind="CoderCleanupTask",namespace="monitoring",name="a.1"}'
        values: 1x60
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertstate="firing"}[60m]))
        eval_time: 60m
        exp_samples: [{ labels: "{}", value: 1 }]
    alert_rule_test:
      - alertname: CoderSyncObjectNotReady
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning, kind: CoderCleanup, namespace: monitoring, name: namespace.a }
            exp_annotations:
              summary: CoderCleanup namespace.a has not been Ready for 30 minutes. Look at its conditions and events.
