# Written by `npm run generate`. Change its source, not this file.
# A Prometheus rule file. It expects the scrape job to be named coder-sync.
groups:
  - name: coder-sync
    rules:
      - alert: CoderSyncDown
        expr: absent(up{job="coder-sync"} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No coder-sync replica answers, so objects are neither updated nor released. Check its pods.

      - alert: CoderSyncNotCalled
        expr: |
          sum(increase(coder_sync_hook_calls_total[30m])) == 0
          and sum(increase(coder_sync_hook_calls_total[1d])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Hook calls stopped 30 minutes ago. Check Metacontroller's pod and log.

      - alert: CoderSyncRequestsRefused
        expr: sum by (code) (increase(coder_sync_rejected_requests_total{code=~"400|401|413"}[20m])) > 0
        for: 25m
        labels:
          severity: warning
        annotations:
          summary: Hook requests keep being answered {{ $labels.code }}. Search the log for "Request refused".

      - alert: CoderSyncHookErrors
        expr: |
          sum by (kind, reason) (
            increase(coder_sync_hook_calls_total{reason=~"InternalError|MalformedRequest"}[20m])
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: Calls for {{ $labels.kind }} end in {{ $labels.reason }}. The log names the object.

      # A CoderCleanup with many tasks answers late on purpose.
      - alert: CoderSyncHooksSlow
        expr: |
          histogram_quantile(0.9, sum by (kind, le) (
            rate(coder_sync_hook_duration_seconds_bucket{action!="customize",kind!="CoderCleanup"}[10m])
          )) > 2.5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Over a tenth of the calls for {{ $labels.kind }} take more than 2.5 s. Check Coder's latency.

      - alert: CoderSyncCoderFailing
        expr: |
          sum(rate(coder_sync_coder_requests_total{outcome!~"ok|absent|conflict|aborted"}[10m]))
          / sum(rate(coder_sync_coder_requests_total[10m])) > 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Over a quarter of the requests to Coder fail. Run kubectl get codercontrolplanes -A.

      # A task's reason is also its CoderCleanup's. This alert and the next give way to one that names the object.
      - alert: CoderSyncCleanupStuck
        expr: |
          sum by (kind, reason) (
            increase(coder_sync_hook_calls_total{
              kind!="CoderCleanupTask", reason=~"HandingOver|DeletePending|ManualCleanupNeeded"
            }[20m])
          ) > 0
          unless on (kind, reason) ALERTS{alertname="CoderSyncObjectStalled"}
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.kind }} keeps reporting {{ $labels.reason }}. Its conditions name the records.

      # These reasons show for a moment in normal work. While one lasts, it is reported every minute.
      - alert: CoderSyncCleanupBlocked
        expr: |
          sum by (kind, reason) (
            increase(coder_sync_hook_calls_total{reason=~"AwaitingReport|QuotaReached|WaitingForCleanup"}[3m])
          ) > 0
          unless on (kind, reason) ALERTS{alertname="CoderSyncObjectStalled"}
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Cleanup cannot work, and a {{ $labels.kind }} keeps reporting {{ $labels.reason }}. Run kubectl get codercleanups.

      - alert: CoderSyncLeftover
        expr: sum by (kind) (increase(coder_sync_ledger_events_total{type="leftover"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.kind }} left something in Coder. Search the log for "leftover".

      - alert: CoderSyncFileUnusable
        expr: min by (setting) (coder_sync_file_usable) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The file in {{ $labels.setting }} cannot be used. Correct it before a replica restarts.

  # These read the objects' conditions from kube-state-metrics. docs/monitoring.md says how to configure it.
  # One leftover shows on its task, on its namespace's CoderCleanup and on the cluster's. Only the namespace's alerts.
  # Those kinds have no namespace, so Prometheus gives them that of kube-state-metrics, which the summaries leave out.
  - name: coder-sync-objects
    rules:
      - alert: CoderSyncObjectStalled
        expr: |
          max by (kind, namespace, name, reason) (coder_sync_object_condition{type="Stalled"}) == 1
          unless on (kind, name) (
            coder_sync_object_created{kind=~"CoderCleanup.*", name!~"namespace[.].+"}
            and on () ALERTS{alertname="CoderSyncObjectStalled", kind="CoderCleanup", name=~"namespace[.].+"}
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} {{ if not (match "^CoderCleanup" $labels.kind) }}{{ $labels.namespace }}/{{ end }}{{ $labels.name }}
            is stalled as {{ $labels.reason }}. Its Ready condition says what to do.

      # The reason is left out, because each change of it would restart the half hour.
      - alert: CoderSyncObjectNotReady
        expr: |
          count by (kind, namespace, name) (coder_sync_object_created)
          unless on (kind, namespace, name) coder_sync_object_condition{type="Ready"} == 1
          unless on (kind, namespace, name) ALERTS{alertname="CoderSyncObjectStalled", alertstate="firing"}
          unless on (kind, name) (
            coder_sync_object_created{kind=~"CoderCleanup.*", name!~"namespace[.].+"}
            and on () ALERTS{kind="CoderCleanup", name=~"namespace[.].+"}
          )
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} {{ if not (match "^CoderCleanup" $labels.kind) }}{{ $labels.namespace }}/{{ end }}{{ $labels.name }}
            has not been Ready for 30 minutes. Look at its conditions and events.

      - alert: CoderSyncTokenExpiring
        expr: max by (kind, namespace, name) (coder_sync_object_condition{type="TokenExpiring"}) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            The token of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} expires soon. Its
            TokenExpiring condition says when, and what to do.

      # Every install has a CoderCleanup, so there is always an object to report.
      - alert: CoderSyncObjectsNotReported
        expr: absent(coder_sync_object_created)
        for: 30m
        labels:
          severity: info
        annotations:
          summary: kube-state-metrics reports no coder.com object, so no alert can name one. Check its configuration.
