# Tests of the alerts on etcd and leases. Run them with: promtool test rules etcd.test.yaml
rule_files: [apiserver-log-exporter.rules.yaml, optional.rules.yaml]
group_eval_order: [apiserver-log-exporter.etcd, apiserver-log-exporter.incidents]
evaluation_interval: 1m

tests:
  - name: one of two apiservers has four writes a minute between 0.5 and 2 s
    interval: 1m
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+4x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0+4x60
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="b:10470"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="b:10470", le="0.5"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="b:10470", le="2"}
        values: 0x60
    alert_rule_test:
      - {alertname: APIServerLogEtcdSlow, eval_time: 2m, exp_alerts: []}
      - alertname: APIServerLogEtcdSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: Writes to etcd keep taking over 500 ms.
              description: About 20 etcd transactions took over 500 ms in 5 minutes on a:10470.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdslow
      - {alertname: APIServerLogEtcdVerySlow, eval_time: 20m, exp_alerts: []}

  - name: transactions under 500 ms, traced because their request was slow
    interval: 1m
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+40x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0+40x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0+40x60
    alert_rule_test:
      - {alertname: APIServerLogEtcdSlow, eval_time: 20m, exp_alerts: []}

  - name: four writes a minute over 2 s, with le as Prometheus 2 stores it
    interval: 1m
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+4x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="30"}
        values: 0+4x60
    alert_rule_test:
      - alertname: APIServerLogEtcdVerySlow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: Writes to etcd keep taking over 2 seconds.
              description: About 12 etcd transactions took over 2 seconds in 3 minutes on a:10470.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdveryslow

  - name: four writes a minute over 2 s, with le as Prometheus 3 stores it
    interval: 1m
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+4x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2.0"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="30.0"}
        values: 0+4x60
    alert_rule_test:
      - alertname: APIServerLogEtcdVerySlow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: Writes to etcd keep taking over 2 seconds.
              description: About 12 etcd transactions took over 2 seconds in 3 minutes on a:10470.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdveryslow

  - name: one burst, looked at inside the windows and where each wait would end
    interval: 1m
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x10 300x50
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x60
      - series: apiserverlog_storage_stall_seconds_total{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x10 50x50
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_timeout"}
        values: 0x10 300x50
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0x10 300x50
    alert_rule_test:
      - {alertname: APIServerLogEtcdSlow, eval_time: 14m, exp_alerts: []}
      - {alertname: APIServerLogEtcdSlow, eval_time: 21m, exp_alerts: []}
      - {alertname: APIServerLogEtcdVerySlow, eval_time: 12m, exp_alerts: []}
      - {alertname: APIServerLogEtcdVerySlow, eval_time: 16m, exp_alerts: []}
      - {alertname: APIServerLogStorageStalls, eval_time: 14m, exp_alerts: []}
      - {alertname: APIServerLogStorageStalls, eval_time: 21m, exp_alerts: []}
      - {alertname: APIServerLogEtcdErrors, eval_time: 14m, exp_alerts: []}
      - {alertname: APIServerLogEtcdErrors, eval_time: 26m, exp_alerts: []}
      - {alertname: APIServerLogEtcdUnreachable, eval_time: 12m, exp_alerts: []}
      - {alertname: APIServerLogEtcdUnreachable, eval_time: 16m, exp_alerts: []}

  - name: stalled for 15 seconds a minute on one apiserver, and 3 on another
    interval: 1m
    input_series:
      - series: apiserverlog_storage_stall_seconds_total{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+15x60
      - series: apiserverlog_storage_stall_seconds_total{job="apiserver-log-exporter", instance="b:10470"}
        values: 0+3x60
    alert_rule_test:
      - alertname: APIServerLogStorageStalls
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: Storage keeps requests waiting over a tenth of the time.
              description: Storage was stalled for 25% of the last 5 minutes on a:10470.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogstoragestalls

  - name: one etcd member of three is down, and the apiserver uses the others
    interval: 1m
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0+30x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_timeout"}
        values: 0x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="authentication"}
        values: 0+30x60
    alert_rule_test:
      - alertname: APIServerLogEtcdErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470", kind: etcd_unavailable}
            exp_annotations:
              summary: Calls to etcd keep failing.
              description: The apiserver on a:10470 has logged etcd_unavailable errors for over 10 minutes.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcderrors
      - {alertname: APIServerLogEtcdUnreachable, eval_time: 20m, exp_alerts: []}

  - name: a client with a short deadline on one apiserver, and failed dials on another
    interval: 1m
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_timeout"}
        values: 0+30x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="b:10470", kind="etcd_timeout"}
        values: 0x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="b:10470", kind="etcd_unavailable"}
        values: 0+30x60
    alert_rule_test:
      - {alertname: APIServerLogEtcdUnreachable, eval_time: 20m, exp_alerts: []}

  - name: etcd is gone
    interval: 1m
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="request_timeout"}
        values: 0+30x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0+200x60
    alert_rule_test:
      - alertname: APIServerLogEtcdUnreachable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: The apiserver cannot reach etcd.
              description: On a:10470, connections to etcd fail, and requests time out or the apiserver cannot start.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdunreachable

  - name: etcd reaches its quota, and two apiservers see it
    interval: 1m
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_no_space"}
        values: 0x10 2+2x50
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="b:10470", kind="etcd_no_space"}
        values: 0x10 1+1x50
    alert_rule_test:
      - {alertname: APIServerLogEtcdOutOfSpace, eval_time: 10m, exp_alerts: []}
      - alertname: APIServerLogEtcdOutOfSpace
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter}
            exp_annotations:
              summary: etcd is over its quota and refuses writes.
              description: About 15 writes failed with "database space exceeded" in 5 minutes.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdoutofspace

  - name: one lease request over 3 s, with le as Prometheus 2 stores it
    interval: 1m
    input_series:
      - series: apiserverlog_lease_request_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler"}
        values: 0x10 1x50
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler", le="3"}
        values: 0x60
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler", le="30"}
        values: 0x10 1x50
    alert_rule_test:
      - alertname: APIServerLogLeaseNearDeadline
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, lease: kube-system/kube-scheduler}
            exp_annotations:
              summary: A leader election came close to its renewal deadline.
              description: A request on the lease kube-system/kube-scheduler took over 3 seconds in the last 10 minutes.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogleaseneardeadline
      - {alertname: APIServerLogLeaseNearDeadline, eval_time: 22m, exp_alerts: []}

  - name: one lease request over 3 s, with le as Prometheus 3 stores it
    interval: 1m
    input_series:
      - series: apiserverlog_lease_request_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler"}
        values: 0x10 1x50
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler", le="3.0"}
        values: 0x60
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler", le="30.0"}
        values: 0x10 1x50
    alert_rule_test:
      - alertname: APIServerLogLeaseNearDeadline
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, lease: kube-system/kube-scheduler}
            exp_annotations:
              summary: A leader election came close to its renewal deadline.
              description: A request on the lease kube-system/kube-scheduler took over 3 seconds in the last 10 minutes.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogleaseneardeadline
      - {alertname: APIServerLogLeaseNearDeadline, eval_time: 22m, exp_alerts: []}

  - name: slow leases that are under 3 s, or no election
    interval: 1m
    input_series:
      - series: apiserverlog_lease_request_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler"}
        values: 0+5x60
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler", le="3"}
        values: 0+5x60
      - series: apiserverlog_lease_request_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", lease="kube-node-lease/*"}
        values: 0+5x60
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-node-lease/*", le="3"}
        values: 0x60
      - series: apiserverlog_lease_request_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/apiserver-*"}
        values: 0+5x60
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/apiserver-*", le="3"}
        values: 0x60
    alert_rule_test:
      - {alertname: APIServerLogLeaseNearDeadline, eval_time: 20m, exp_alerts: []}

  # The probe kills it after 80 s. Each start dies after 20 s, and the back-off doubles up to 5 minutes.
  # The page must not flap: it fires at each of the 29 evaluations from 11m to 39m.
  - name: etcd is gone on kubeadm, and comes back after half an hour
    interval: 10s
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="request_timeout"}
        values: 0x30 100+100x6 700x240
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0x30 1x6 2x2 3x3 4x5 5x9 6x17 7x31 8x31 9x31 10x31 11x63
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="started"}
        values: 1x37 2x2 3x3 4x5 5x9 6x17 7x31 8x31 9x31 10x31 11x31 12x31
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="serving"}
        values: 1x239 2x30
    alert_rule_test:
      - {alertname: APIServerLogEtcdUnreachable, eval_time: 10m, exp_alerts: []}
      - alertname: APIServerLogEtcdUnreachable
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: The apiserver cannot reach etcd.
              description: On a:10470, connections to etcd fail, and requests time out or the apiserver cannot start.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdunreachable
      - {alertname: APIServerLogEtcdUnreachable, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertname="APIServerLogEtcdUnreachable", alertstate="firing"}[1h]))
        eval_time: 45m
        exp_samples:
          - {labels: '{}', value: 29}

  - name: a node reboots, and its etcd comes up three minutes after the apiserver
    interval: 10s
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0x89 1x2 2x3 3x5 4x137
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="started"}
        values: 1x89 2x2 3x3 4x5 5x9 6x127
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="serving"}
        values: 1x113 2x126
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="APIServerLogEtcdUnreachable", alertstate="firing"}[1h])
        eval_time: 40m
        exp_samples: []

  - name: one etcd member is down, and the apiserver restarts twice and serves, which is not even pending
    interval: 1m
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0+30x40
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="started"}
        values: 1x14 2 3x25
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="serving"}
        values: 1x14 2 3x25
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="APIServerLogEtcdUnreachable"}[1h])
        eval_time: 40m
        exp_samples: []

  - name: one etcd member is down, and the log of one start is cut short
    interval: 1m
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0+30x40
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="started"}
        values: 1x14 2x25
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="serving"}
        values: 1x40
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="APIServerLogEtcdUnreachable", alertstate="firing"}[1h])
        eval_time: 40m
        exp_samples: []

  - name: a crash loop that has nothing to do with etcd
    interval: 10s
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0x240
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="started"}
        values: 1x37 2x2 3x3 4x5 5x9 6x17 7x31 8x31 9x31 10x31 11x33
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="serving"}
        values: 1x240
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="APIServerLogEtcdUnreachable", alertstate="firing"}[1h])
        eval_time: 40m
        exp_samples: []

  - name: dials fail, and calls to etcd time out
    interval: 1m
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_timeout"}
        values: 0+2x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable"}
        values: 0+30x60
    alert_rule_test:
      - alertname: APIServerLogEtcdUnreachable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: The apiserver cannot reach etcd.
              description: On a:10470, connections to etcd fail, and requests time out or the apiserver cannot start.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdunreachable

  - name: just under five timeouts and five writes over 2 s in 3 minutes, seen by two exporters
    interval: 48s
    input_series:
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_timeout", pod="sidecar"}
        values: 0+1x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable", pod="sidecar"}
        values: 0+20x60
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 0+1x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", pod="sidecar", le="2"}
        values: 0x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_timeout", pod="daemon"}
        values: 0+1x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="etcd_unavailable", pod="daemon"}
        values: 0+20x60
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 0+1x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", pod="daemon", le="2"}
        values: 0x60
    alert_rule_test:
      - {alertname: APIServerLogEtcdUnreachable, eval_time: 20m, exp_alerts: []}
      - {alertname: APIServerLogEtcdVerySlow, eval_time: 20m, exp_alerts: []}

  - name: just under ten writes over 500 ms in 5 minutes, seen by two exporters
    interval: 35s
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 0+1x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", pod="sidecar", le="0.5"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 0+1x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", pod="daemon", le="0.5"}
        values: 0x60
    alert_rule_test:
      - {alertname: APIServerLogEtcdSlow, eval_time: 20m, exp_alerts: []}

  - name: slow writes to two resources add up
    interval: 1m
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", resource="leases"}
        values: 0+1x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", resource="leases", le="2"}
        values: 0x60
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", resource="pods"}
        values: 0+1x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", resource="pods", le="2"}
        values: 0x60
    alert_rule_test:
      - alertname: APIServerLogEtcdVerySlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: Writes to etcd keep taking over 2 seconds.
              description: About 6 etcd transactions took over 2 seconds in 3 minutes on a:10470.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdveryslow

  # increase() extrapolates the count further than a bucket that starts at 0. Scrapes must fall between evaluations to show it.
  - name: a run of events under each bound, long after a few over it
    interval: 50s
    input_series:
      - series: apiserverlog_lease_request_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler"}
        values: 9x20 19+10x11 129x20
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler", le="3"}
        values: 0x20 10+10x11 120x20
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 9x20 19+10x11 129x20
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x20 10+10x11 120x20
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x20 10+10x11 120x20
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="APIServerLogLeaseNearDeadline", alertstate="firing"}[1h])
        eval_time: 40m
        exp_samples: []
      - expr: max(max_over_time(instance:apiserverlog_etcd_txns_over_500ms:increase5m[1h]))
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}
      - expr: max(max_over_time(instance:apiserverlog_etcd_txns_over_2s:increase3m[1h]))
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}

  - name: traces stopped long ago, and etcd's own log has four slow writes a minute
    interval: 1m
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 5000x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x65
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x65
      - series: apiserverlog_etcd_served_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+4x60
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x65
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x65
    alert_rule_test:
      - alertname: APIServerLogEtcdSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: Writes to etcd keep taking over 500 ms.
              description: About 20 etcd transactions took over 500 ms in 5 minutes on a:10470.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdslow

  - name: both logs tell of the same four slow writes a minute
    interval: 1m
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+4x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x65
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x65
      - series: apiserverlog_etcd_served_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+4x60
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x65
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x65
    alert_rule_test:
      - alertname: APIServerLogEtcdSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: Writes to etcd keep taking over 500 ms.
              description: About 20 etcd transactions took over 500 ms in 5 minutes on a:10470.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdslow
