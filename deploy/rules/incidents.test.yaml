# Tests of how soon alerts fire and end, at the shipped intervals. An incident's harm begins at 2m, and
# the gauge follows it by 10s. Run them with: promtool test rules incidents.test.yaml
rule_files: [apiserver-log-exporter.rules.yaml]
group_eval_order: [apiserver-log-exporter.etcd, apiserver-log-exporter.incidents]
evaluation_interval: 5s

tests:
  - name: a slow disk for a minute, which three exporters notice one after the other, under two IDs
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", incident_node="cp2", severity="critical"}
        values: _x28 1x11 stale
      - series: apiserverlog_incident_info{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", incident_node="cp2", id="7f3a", title="Slow disk under etcd"}
        values: _x28 1x11 stale
      - series: apiserverlog_incident_requests_hit{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", incident_node="cp2"}
        values: _x28 250x11 stale
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="b:10470", cause="etcd_disk", incident_node="cp2", severity="critical"}
        values: _x26 1x13 stale
      - series: apiserverlog_incident_info{job="apiserver-log-exporter", instance="b:10470", cause="etcd_disk", incident_node="cp2", id="11c0", title="Slow disk under etcd"}
        values: _x26 1x13 stale
      - series: apiserverlog_incident_requests_hit{job="apiserver-log-exporter", instance="b:10470", cause="etcd_disk", incident_node="cp2"}
        values: _x26 268x13 stale
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="c:10470", cause="etcd_disk", incident_node="cp2", node="cp3", severity="critical"}
        values: _x34 1x5 stale
      - series: apiserverlog_incident_info{job="apiserver-log-exporter", instance="c:10470", cause="etcd_disk", incident_node="cp2", node="cp3", id="11c0", title="Slow disk under etcd"}
        values: _x34 1x5 stale
      - series: apiserverlog_incident_requests_hit{job="apiserver-log-exporter", instance="c:10470", cause="etcd_disk", incident_node="cp2", node="cp3"}
        values: _x34 268x5 stale
    alert_rule_test:
      - {alertname: APIServerLogIncident, eval_time: 2m30s, exp_alerts: []}
      - alertname: APIServerLogIncident
        eval_time: 2m35s
        exp_alerts:
          - exp_labels: {severity: critical, node: cp2, job: apiserver-log-exporter, cause: etcd_disk}
            exp_annotations:
              summary: "Slow disk under etcd on cp2. Requests slow or failed so far: 268."
              description: "The cause is etcd_disk."
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/causes.md#etcd_disk
              report_url: http://a:10470/?incident=7f3a
      - {alertname: APIServerLogIncident, eval_time: 3m20s, exp_alerts: []}
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[5m]))
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="APIServerLogIncident"}', value: 1}

  - name: a warning, from a pod of the chart that has no URL
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="write_loop", culprit="system:serviceaccount:shop:indexer", namespace="monitoring", pod="exporter-x7k2p", live_page="https://localhost:10470", severity="warning"}
        values: _x26 1x20
      - series: apiserverlog_incident_info{job="apiserver-log-exporter", instance="a:10470", cause="write_loop", culprit="system:serviceaccount:shop:indexer", namespace="monitoring", pod="exporter-x7k2p", live_page="https://localhost:10470", id="a&b", title="One object rewritten in a loop"}
        values: _x26 1x20
      - series: apiserverlog_incident_requests_hit{job="apiserver-log-exporter", instance="a:10470", cause="write_loop", culprit="system:serviceaccount:shop:indexer", namespace="monitoring", pod="exporter-x7k2p", live_page="https://localhost:10470"}
        values: _x26 0x20
    alert_rule_test:
      - alertname: APIServerLogIncident
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, culprit: "system:serviceaccount:shop:indexer", job: apiserver-log-exporter, cause: write_loop}
            exp_annotations:
              summary: "One object rewritten in a loop (system:serviceaccount:shop:indexer)."
              description: "The cause is write_loop. The culprit is system:serviceaccount:shop:indexer. To open its link, first run: kubectl port-forward --namespace monitoring pod/exporter-x7k2p 10470"
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/causes.md#write_loop
              report_url: https://localhost:10470/?incident=a%26b

  - name: an exporter of an older release, which gives no severity and no ID
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk"}
        values: _x26 1x20
    alert_rule_test:
      - alertname: APIServerLogIncident
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter, cause: etcd_disk}
            exp_annotations:
              summary: "An incident of etcd_disk."
              description: "The cause is etcd_disk."
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/causes.md#etcd_disk
              report_url: http://a:10470/

  - name: harm of five seconds, which five scrapes see at most, twice
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", severity="critical"}
        values: _x26 1x4 stale _x3 1x4 stale
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="APIServerLogIncident", alertstate="firing"}[5m])
        eval_time: 5m
        exp_samples: []

  - name: an incident becomes critical, and then gains its node and its culprit, with no delay and no false end
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_unavailable", severity="warning"}
        values: _x26 1x2 stale
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_unavailable", severity="critical"}
        values: _x29 1x6 stale
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_unavailable", culprit="192.0.2.2:2379", incident_node="cp2", severity="critical"}
        values: _x36 1x11 stale
    promql_expr_test:
      - expr: sum by (severity, node) (count_over_time(ALERTS{alertname="APIServerLogIncident", alertstate="firing"}[5m]))
        eval_time: 5m
        exp_samples:
          - {labels: '{severity="critical"}', value: 5}
          - {labels: '{severity="critical", node="cp2"}', value: 12}

  - name: one exporter knows the culprit, one the cause, and one only that storage is slow
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="storage_slow", severity="critical"}
        values: _x26 1x20
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="b:10470", cause="expensive_lists", severity="critical"}
        values: _x26 1x20
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="c:10470", cause="expensive_lists", culprit="system:serviceaccount:shop:indexer", pod="exporter-x7k2p", live_page="https://logs.example.com", severity="critical"}
        values: _x26 1x20
      - series: apiserverlog_incident_info{job="apiserver-log-exporter", instance="c:10470", cause="expensive_lists", culprit="system:serviceaccount:shop:indexer", pod="exporter-x7k2p", live_page="https://logs.example.com", id="9d", title="Expensive lists"}
        values: _x26 1x20
      - series: apiserverlog_incident_requests_hit{job="apiserver-log-exporter", instance="c:10470", cause="expensive_lists", culprit="system:serviceaccount:shop:indexer", pod="exporter-x7k2p", live_page="https://logs.example.com"}
        values: _x26 1200000x20
    alert_rule_test:
      - alertname: APIServerLogIncident
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, culprit: "system:serviceaccount:shop:indexer", job: apiserver-log-exporter, cause: expensive_lists}
            exp_annotations:
              summary: "Expensive lists (system:serviceaccount:shop:indexer). Requests slow or failed so far: 1200000."
              description: "The cause is expensive_lists. The culprit is system:serviceaccount:shop:indexer."
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/causes.md#expensive_lists
              report_url: https://logs.example.com/?incident=9d

  - name: two disks are slow, and each alert has its own severity
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", incident_node="cp1", severity="warning"}
        values: _x26 1x20
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", incident_node="cp2", severity="critical"}
        values: _x26 1x20
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="b:10470", cause="etcd_disk", incident_node="cp2", severity="warning"}
        values: _x26 1x20
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="c:10470", cause="etcd_disk", severity="critical"}
        values: _x26 1x20
    promql_expr_test:
      - expr: group by (cluster, cause, node, severity) (ALERTS{alertname="APIServerLogIncident", alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{cause="etcd_disk", node="cp1", severity="warning"}', value: 1}
          - {labels: '{cause="etcd_disk", node="cp2", severity="critical"}', value: 1}

  - name: neither another cluster's disk, nor a warning, nor expired certificates explain critically slow storage
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", cluster="east", severity="critical"}
        values: _x26 1x20
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="b:10470", cause="storage_slow", cluster="west", severity="critical"}
        values: _x26 1x20
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="b:10470", cause="etcd_network", cluster="west", severity="warning"}
        values: _x26 1x20
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="b:10470", cause="client_credentials", cluster="west", severity="critical"}
        values: _x26 1x20
    promql_expr_test:
      - expr: group by (cluster, cause, node, severity) (ALERTS{alertname="APIServerLogIncident", alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{cluster="east", cause="etcd_disk", severity="critical"}', value: 1}
          - {labels: '{cluster="west", cause="storage_slow", severity="critical"}', value: 1}
          - {labels: '{cluster="west", cause="etcd_network", severity="warning"}', value: 1}
          - {labels: '{cluster="west", cause="client_credentials", severity="critical"}', value: 1}

  - name: the latency alerts fire beside an incident, and end with it
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", severity="critical"}
        values: _x26 1x13 stale
      - series: apiserverlog_etcd_served_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x24 4+4x11 48x40
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x80
      - series: apiserverlog_etcd_served_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x80
    promql_expr_test:
      - expr: group by (alertname) (ALERTS{alertname=~"APIServerLog(Etcd.*|Incident)", alertstate="firing"})
        eval_time: 3m15s
        exp_samples:
          - {labels: '{alertname="APIServerLogIncident"}', value: 1}
          - {labels: '{alertname="APIServerLogEtcdSlow"}', value: 1}
          - {labels: '{alertname="APIServerLogEtcdVerySlow"}', value: 1}
      - expr: group by (alertname) (ALERTS{alertname=~"APIServerLog(Etcd.*|Incident)", alertstate="firing"})
        eval_time: 3m20s
        exp_samples: []
      - expr: count_over_time(ALERTS{alertname=~"APIServerLogEtcd.*"}[160s])
        eval_time: 6m
        exp_samples: []

  - name: the end of a warning does not end a critical alert
    interval: 5s
    input_series:
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cause="etcd_disk", severity="warning"}
        values: _x26 1x13 stale
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x24 4+4x55
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x80
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x80
    promql_expr_test:
      - expr: group by (alertname) (ALERTS{alertname=~"APIServerLog(Etcd.*|Incident)", alertstate="firing"})
        eval_time: 3m20s
        exp_samples:
          - {labels: '{alertname="APIServerLogEtcdVerySlow"}', value: 1}
      - expr: group by (alertname) (ALERTS{alertname=~"APIServerLog(Etcd.*|Incident)", alertstate="firing"})
        eval_time: 5m30s
        exp_samples:
          - {labels: '{alertname="APIServerLogEtcdSlow"}', value: 1}
          - {labels: '{alertname="APIServerLogEtcdVerySlow"}', value: 1}

  - name: writes take over 2 s for a minute
    interval: 15s
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x40 10+10x3 40x20
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x65
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x65
    promql_expr_test:
      - expr: group by (alertname) (ALERTS{alertname=~"APIServerLogEtcd.*", alertstate="firing"})
        eval_time: 10m45s
        exp_samples:
          - {labels: '{alertname="APIServerLogEtcdSlow"}', value: 1}
          - {labels: '{alertname="APIServerLogEtcdVerySlow"}', value: 1}
      - expr: ALERTS{alertname=~"APIServerLogEtcd.*"}
        eval_time: 12m30s
        exp_samples: []

  - name: one stall of a few seconds, which falls across two scrapes
    interval: 15s
    input_series:
      - series: apiserverlog_etcd_txn_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x40 100 300x20
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="0.5"}
        values: 0x65
      - series: apiserverlog_etcd_txn_duration_seconds_bucket{job="apiserver-log-exporter", instance="a:10470", le="2"}
        values: 0x65
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname=~"APIServerLogEtcd.*"}[15m])
        eval_time: 15m
        exp_samples: []
