# promtool cases for the dashboards. TestDashboardsPassTheirCases puts a panel's query in place of
# panel(FILE/TITLE/QUERY), with the variables at "All" or "in" one cluster, and a range of 20 minutes.
tests:
  - name: a quiet apiserver in a journal that others share
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_messages_total{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+1x60
      - series: apiserverlog_unparsed_lines_total{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+500x60
      - series: apiserverlog_source_lag_bytes{job="apiserver-log-exporter", instance="a:10470"}
        values: 4096x60
    promql_expr_test:
      - expr: panel(overview.json/Log source/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="a:10470"}', value: 7} # Reading
      - expr: panel(overview.json/Slow requests, 5 min/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}
      - expr: panel(overview.json/Storage stalled, 5 min/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}
      - expr: panel(etcd.json/etcd errors, 5 min/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}
      - expr: panel(webhooks.json/Failed closed, 5 min/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}

  - name: no log
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
    promql_expr_test:
      - expr: panel(overview.json/Log source/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="a:10470"}', value: 2} # Blind
      - expr: panel(overview.json/Slow requests, 5 min/A)
        eval_time: 40m
        exp_samples: []
      - expr: panel(etcd.json/etcd errors, 5 min/A)
        eval_time: 40m
        exp_samples: []

  - name: the wrong file
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
    promql_expr_test:
      - expr: panel(overview.json/Log source/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="a:10470"}', value: 3} # No record yet
      - expr: panel(overview.json/Slow requests, 5 min/A)
        eval_time: 40m
        exp_samples: []
      - expr: panel(overview.json/Storage stalled, 5 min/A)
        eval_time: 40m
        exp_samples: []
      - expr: panel(etcd.json/etcd errors, 5 min/A)
        eval_time: 40m
        exp_samples: []
      - expr: panel(webhooks.json/Failed closed, 5 min/A)
        eval_time: 40m
        exp_samples: []

  - name: lines keep coming, and records have stopped
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_messages_total{job="apiserver-log-exporter", instance="a:10470"}
        values: 500x60
      - series: apiserverlog_unparsed_lines_total{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+10x60
    promql_expr_test:
      - expr: panel(overview.json/Log source/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="a:10470"}', value: 4} # Records stopped
      - expr: panel(overview.json/Slow requests, 5 min/A)
        eval_time: 40m
        exp_samples: []
      - expr: panel(etcd.json/etcd errors, 5 min/A)
        eval_time: 40m
        exp_samples: []

  - name: 50 MB are unread, and what was read still shows
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_source_lag_bytes{job="apiserver-log-exporter", instance="a:10470"}
        values: 50000000x60
      - series: apiserverlog_errors_total{job="apiserver-log-exporter", instance="a:10470", kind="panic"}
        values: 0+2x60
    promql_expr_test:
      - expr: panel(overview.json/Log source/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="a:10470"}', value: 5} # Behind
      - expr: panel(overview.json/Slow requests, 5 min/A)
        eval_time: 40m
        exp_samples: []
      - expr: panel(etcd.json/etcd errors, 5 min/A)
        eval_time: 40m
        exp_samples: []
      - expr: panel(webhooks.json/Errors, 5 min/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 10}

  - name: a DaemonSet beside a sidecar
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 1x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 1x60
      - series: up{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 1x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 1x60
    promql_expr_test:
      - expr: panel(overview.json/Log source/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="a:10470"}', value: 6} # Counted twice

  - name: two clusters use one address, and one exporter is down
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 1x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 1x60
      - series: up{job="apiserver-log-exporter", instance="a:10470", cluster="west"}
        values: 0x60
    promql_expr_test:
      - expr: panel(overview.json/Log source/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{cluster="east", instance="a:10470"}', value: 7} # Reading
          - {labels: '{cluster="west", instance="a:10470"}', value: 1} # Exporter down
      - expr: panel(overview.json/Slow requests, 5 min/A)
        eval_time: 40m
        exp_samples: []
      - expr: panel(overview.json/Slow requests, 5 min/A) in east
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}

  - name: two clusters have a webhook of one name
    interval: 1m
    input_series:
      - series: apiserverlog_webhook_denials_total{job="apiserver-log-exporter", instance="a:10470", cluster="east", webhook="w"}
        values: 0+1x60
      - series: apiserverlog_webhook_denials_total{job="apiserver-log-exporter", instance="a:10470", cluster="west", webhook="w"}
        values: 0+2x60
    promql_expr_test:
      - expr: panel(webhooks.json/Denials/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{cluster="east", webhook="w"}', value: 20}
          - {labels: '{cluster="west", webhook="w"}', value: 40}
      - expr: panel(webhooks.json/Denials/A) in west
        eval_time: 40m
        exp_samples:
          - {labels: '{cluster="west", webhook="w"}', value: 40}

  - name: a run of lease requests under 3 s, long after a few over it
    interval: 70s
    input_series:
      - series: apiserverlog_lease_request_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler"}
        values: 9x30 109+100x30
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler", le="3"}
        values: 0x30 100+100x30
    promql_expr_test:
      - expr: panel(etcd.json/Leader elections near their deadline/A)
        eval_time: 40m
        exp_samples: []

  - name: lease requests over 3 s, and then the counters are reset
    interval: 1m
    input_series:
      - series: apiserverlog_lease_request_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler"}
        values: 0x29 3x4 0x30
      - series: apiserverlog_lease_request_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", lease="kube-system/kube-scheduler", le="3"}
        values: 0x64
    promql_expr_test:
      - expr: panel(etcd.json/Leader elections near their deadline/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{lease="kube-system/kube-scheduler"}', value: 3}

  - name: slow writes in both logs, in etcd's alone, in neither, and with no log that would show them
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", cluster="both", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", cluster="both", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", cluster="both", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="both"}
        values: 0+4x60
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", cluster="both", le="0.5"}
        values: 0x60
      - series: apiserverlog_etcd_served_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="both"}
        values: 0+4x60
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", cluster="both", le="0.5"}
        values: 0x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", cluster="untraced", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", cluster="untraced", instance="a:10470"}
        values: 0x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", cluster="untraced", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_etcd_served_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="untraced"}
        values: 0+4x60
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", cluster="untraced", le="0.5"}
        values: 0x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", cluster="calm", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", cluster="calm", instance="a:10470"}
        values: 0x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", cluster="calm", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_etcd_served_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="calm"}
        values: 0x60
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", cluster="calm", le="0.5"}
        values: 0x60
      - series: apiserverlog_log_up{job="apiserver-log-exporter", instance="a:10470", cluster="calm", log="etcd"}
        values: 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", cluster="blind", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_traces_confirmed{job="apiserver-log-exporter", cluster="blind", instance="a:10470"}
        values: 0x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", cluster="blind", instance="a:10470"}
        values: 1x60
    promql_expr_test:
      - expr: panel(etcd.json/Slow writes, 5 min/A) in both
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 20}
      - expr: panel(etcd.json/Slow writes, 5 min/A) in untraced
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 20}
      - expr: panel(etcd.json/Slow writes, 5 min/A) in calm
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}
      - expr: panel(etcd.json/Slow writes, 5 min/A) in blind
        eval_time: 40m
        exp_samples: []

  - name: two exporters tell of one slow disk in different ways, and one with a URL tells of a loop
    interval: 1m
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", incident_node="cp2", severity="warning"}
        values: 1x60
      - series: apiserverlog_incident_info{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", incident_node="cp2", id="7f", title="A title"}
        values: 1x60
      - series: apiserverlog_incident_requests_hit{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", incident_node="cp2"}
        values: 250x60
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="b:10470", cause="etcd_disk", incident_node="cp2", severity="critical"}
        values: 1x60
      - series: apiserverlog_incident_info{job="apiserver-log-exporter", instance="b:10470", cause="etcd_disk", incident_node="cp2", id="11", title="A title"}
        values: 1x60
      - series: apiserverlog_incident_requests_hit{job="apiserver-log-exporter", instance="b:10470", cause="etcd_disk", incident_node="cp2"}
        values: 268x60
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="c:10470", cause="write_loop", culprit="u", live_page="https://logs.example.com", severity="warning"}
        values: 1x60
      - series: apiserverlog_incident_info{job="apiserver-log-exporter", instance="c:10470", cause="write_loop", culprit="u", live_page="https://logs.example.com", id="9d", title="A title"}
        values: 1x60
      - series: apiserverlog_incident_requests_hit{job="apiserver-log-exporter", instance="c:10470", cause="write_loop", culprit="u", live_page="https://logs.example.com"}
        values: 0x60
    promql_expr_test:
      - expr: panel(overview.json/Open incidents/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{cause="etcd_disk", incident_node="cp2", severity="critical", title="A title", link="http://b:10470/?incident=11"}', value: 268}
          - {labels: '{cause="write_loop", culprit="u", severity="warning", title="A title", link="https://logs.example.com/?incident=9d"}', value: 0}
      - expr: panel(overview.json/Incidents by node/A)
        eval_time: 40m
        exp_samples:
          - {labels: '{cause="etcd_disk", incident_node="cp2"}', value: 1}
          - {labels: '{cause="write_loop", incident_node="no one node"}', value: 1}
