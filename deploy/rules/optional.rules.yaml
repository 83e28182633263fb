# Alerts that are off by default, as APIServerLogIncident tells the same and names the cause. Load this file beside
# apiserver-log-exporter.rules.yaml, whose notes hold here too. With the chart, name an alert in prometheusRule.alerts.
groups:
  - name: apiserver-log-exporter.optional.etcd
    interval: 15s
    rules:
      # A stall is counted when it ends, so a long one can put more into a window than fits.
      - record: instance:apiserverlog_storage_stall_seconds:rate5m
        expr: clamp_max(max by (cluster, job, instance) (rate(apiserverlog_storage_stall_seconds_total[5m])), 1)

      - record: instance_kind:apiserverlog_errors:increase3m
        expr: max by (cluster, job, instance, kind) (increase(apiserverlog_errors_total[3m]))

      # Node leases and apiserver identities are not elections.
      - record: lease:apiserverlog_election_requests_over_3s:increase10m
        expr: |
          sum by (cluster, job, lease) (max by (cluster, job, instance, lease) (increase((
            apiserverlog_lease_request_duration_seconds_count{lease!="kube-node-lease/*", lease!="kube-system/apiserver-*"}
            -
            max without (le) (apiserverlog_lease_request_duration_seconds_bucket{le=~"3(\\.0)?"})
          )[10m:15s])))

      - alert: APIServerLogStorageStalls
        expr: |
          instance:apiserverlog_storage_stall_seconds:rate5m > 0.1 # threshold
          unless on (cluster) cause_culprit:apiserverlog_incident_alerted:last25m{cause=~"etcd_.+|storage_slow|expensive_lists|watch_storm|request_flood|write_loop|apiserver_starved"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Storage keeps requests waiting over a tenth of the time.
          description: Storage was stalled for {{ $value | humanizePercentage }} of the last 5 minutes on {{ $labels.instance }}.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogstoragestalls

      - alert: APIServerLogEtcdErrors
        expr: |
          sum by (cluster, job, instance, kind) (increase(apiserverlog_errors_total{kind=~"etcd_.+", kind!="etcd_no_space"}[5m])) > 0 # threshold
          unless on (cluster) cause_culprit:apiserverlog_incident_alerted:last25m{cause=~"etcd_.+|storage_slow|expensive_lists|watch_storm|request_flood|write_loop|apiserver_starved|bad_configuration|restart_loop"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Calls to etcd keep failing.
          description: The apiserver on {{ $labels.instance }} has logged {{ $labels.kind }} errors for over 10 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcderrors

      # Neither half pages alone: dials fail while one member of three is down, and a client can
      # cause timeouts with a short deadline of its own. A call that finds no connection counts as
      # etcd_unavailable, not etcd_timeout, so only its request shows that time ran out.
      #
      # A liveness probe ends that within two minutes: the apiserver is killed, and each start dies
      # before it serves, with no request to time out. The second arm takes over from there. Its
      # windows span the kubelet's five minutes of back-off, and it ends when a start succeeds.
      - alert: APIServerLogEtcdUnreachable
        expr: |
          (
            (
              sum without (kind) (instance_kind:apiserverlog_errors:increase3m{kind=~"etcd_timeout|request_timeout"}) >= 5 # threshold
              and
              sum without (kind) (instance_kind:apiserverlog_errors:increase3m{kind="etcd_unavailable"}) > 0
            )
            or
            (
              max by (cluster, job, instance) (increase(apiserverlog_lifecycle_events_total{event="started"}[15m])) >= 2
              and
              max by (cluster, job, instance) (increase(apiserverlog_lifecycle_events_total{event="started"}[10m])) > 0
              and
              max by (cluster, job, instance) (increase(apiserverlog_errors_total{kind="etcd_unavailable"}[10m])) > 0
              unless
              max by (cluster, job, instance) (increase(apiserverlog_lifecycle_events_total{event="serving"}[10m])) > 0
            )
          )
          unless on (cluster) cause_culprit:apiserverlog_incident_alerted:last25m{cause=~"etcd_(unavailable|leader_loss|corrupt|defrag)|bad_configuration|restart_loop", severity!="warning"}
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The apiserver cannot reach etcd.
          description: On {{ $labels.instance }}, connections to etcd fail, and requests time out or the apiserver cannot start.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdunreachable

      # No `for`: etcd refuses writes until someone disarms its alarm.
      - alert: APIServerLogEtcdOutOfSpace
        expr: |
          sum by (cluster, job) (max by (cluster, job, instance) (increase(apiserverlog_errors_total{kind="etcd_no_space"}[5m]))) > 0 # threshold
          unless on (cluster) cause_culprit:apiserverlog_incident_alerted:last25m{cause=~"etcd_full", severity!="warning"}
        labels:
          severity: critical
        annotations:
          summary: etcd is over its quota and refuses writes.
          description: About {{ printf "%.0f" $value }} writes failed with "database space exceeded" in 5 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdoutofspace

      # No `for`: one such request is a near miss, and the next may cost the election.
      - alert: APIServerLogLeaseNearDeadline
        expr: |
          lease:apiserverlog_election_requests_over_3s:increase10m >= 1 # threshold
          unless on (cluster) cause_culprit:apiserverlog_incident_alerted:last25m{cause=~"etcd_.+|storage_slow|expensive_lists|watch_storm|request_flood|write_loop|apiserver_starved|.+_webhook|lease_lost"}
        labels:
          severity: warning
        annotations:
          summary: A leader election came close to its renewal deadline.
          description: A request on the lease {{ $labels.lease }} took over 3 seconds in the last 10 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogleaseneardeadline

  - name: apiserver-log-exporter.optional.apiserver
    rules:
      # A cancelled call is the client leaving, not the webhook failing.
      - record: webhook_policy:apiserverlog_webhook_failures:increase3m
        expr: |
          sum by (cluster, job, webhook, policy) (
            max by (cluster, job, instance, webhook, policy, reason) (increase(apiserverlog_webhook_failures_total{reason!="canceled"}[3m]))
          )

      - alert: APIServerLogWebhookFailingClosed
        expr: |
          webhook_policy:apiserverlog_webhook_failures:increase3m{policy="closed"} >= 3 # threshold
          unless on (cluster, webhook) label_replace(cause_culprit:apiserverlog_incident_alerted:last25m{cause="admission_webhook", severity!="warning"}, "webhook", "$1", "culprit", "(.+)")
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A broken admission webhook is rejecting requests.
          description: About {{ printf "%.0f" $value }} requests were rejected in 3 minutes because calls to {{ $labels.webhook }} failed.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogwebhookfailingclosed

      - alert: APIServerLogRestarted
        expr: sum by (cluster, job, instance) (increase(apiserverlog_lifecycle_events_total{event="started"}[15m])) > 0
        labels:
          severity: info
        annotations:
          summary: An apiserver restarted.
          description: The apiserver on {{ $labels.instance }} started in the last 15 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogrestarted

      # changes() is exact, where increase() could stretch two planned restarts into three.
      - alert: APIServerLogRestartingOften
        expr: |
          max by (cluster, job, instance) (changes(apiserverlog_apiserver_start_time_seconds[30m])) >= 3 # threshold
          unless on (cluster) cause_culprit:apiserverlog_incident_alerted:last25m{cause=~"etcd_(unavailable|leader_loss|corrupt|defrag)|bad_configuration|restart_loop|apiserver_crash"}
        labels:
          severity: warning
        annotations:
          summary: An apiserver keeps restarting.
          description: The apiserver on {{ $labels.instance }} restarted at least {{ $value }} times in 30 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogrestartingoften
