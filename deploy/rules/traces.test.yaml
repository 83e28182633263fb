# Tests of the alert that compares the log with the apiserver's own metrics. Run them with: promtool test rules traces.test.yaml
rule_files: [apiserver-log-exporter.rules.yaml]
evaluation_interval: 1m

tests:
  - name: two slow apiservers, of which one writes traces
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", operation="other"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="PUT", le="1"}
        values: 0+90x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="b:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="b:10470", operation="other"}
        values: 0x60
      - series: apiserverlog_trace_duration_seconds_count{job="apiserver-log-exporter", instance="b:10470", verb="PUT"}
        values: 0+10x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="b:6443", component="apiserver", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="b:6443", component="apiserver", resource="pods", verb="PUT", le="1"}
        values: 0+90x60
    alert_rule_test:
      - alertname: APIServerLogTracesMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470", address: a}
            exp_annotations:
              summary: The apiserver is slow, but its log holds no traces.
              description: The apiserver's own metrics show calls of over a second, yet a:10470 read no trace. Its latency alerts cannot fire.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogtracesmissing

  - name: slow writes to etcd alone, with le as Prometheus 3 stores it
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", operation="other"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="PUT", le="1.0"}
        values: 0+100x60
      - series: etcd_request_duration_seconds_bucket{job="apiserver", instance="a:6443", operation="update", le="+Inf"}
        values: 0+100x60
      - series: etcd_request_duration_seconds_bucket{job="apiserver", instance="a:6443", operation="update", le="1.0"}
        values: 0+90x60
      - series: etcd_request_duration_seconds_bucket{job="apiserver", instance="a:6443", operation="update", le="10.0"}
        values: 0+100x60
    alert_rule_test:
      - alertname: APIServerLogTracesMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470", address: a}
            exp_annotations:
              summary: The apiserver is slow, but its log holds no traces.
              description: The apiserver's own metrics show calls of over a second, yet a:10470 read no trace. Its latency alerts cannot fire.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogtracesmissing

  - name: the silent apiserver is the fast one
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", operation="other"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="PUT", le="1"}
        values: 0+100x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="b:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="b:10470", operation="other"}
        values: 0x60
      - series: apiserverlog_trace_duration_seconds_count{job="apiserver-log-exporter", instance="b:10470", verb="PUT"}
        values: 0+10x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="b:6443", component="apiserver", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="b:6443", component="apiserver", resource="pods", verb="PUT", le="1"}
        values: 0+90x60
    alert_rule_test:
      - {alertname: APIServerLogTracesMissing, eval_time: 30m, exp_alerts: []}

  - name: only streams and aggregated APIs are slow, which write no trace
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", operation="other"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="WATCH", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="WATCH", le="1"}
        values: 0+90x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="GET", subresource="log", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="GET", subresource="log", le="1"}
        values: 0+90x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="aggregator", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="aggregator", resource="pods", verb="PUT", le="1"}
        values: 0+90x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", verb="PUT", le="1"}
        values: 0+100x60
    alert_rule_test:
      - {alertname: APIServerLogTracesMissing, eval_time: 30m, exp_alerts: []}

  - name: the exporter has just started, and the slow requests are in its baseline
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: _x29 1x30
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", operation="other"}
        values: _x29 0x30
      - series: apiserverlog_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", verb="PUT"}
        values: _x29 300x30
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", le="+Inf"}
        values: 0+10x28 280x30
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", le="1"}
        values: 0x60
    alert_rule_test:
      - {alertname: APIServerLogTracesMissing, eval_time: 37m, exp_alerts: []}

  - name: the apiserver is scraped at another address, and there are no traces
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", operation="other"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="elsewhere:6443", component="apiserver", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="elsewhere:6443", component="apiserver", resource="pods", verb="PUT", le="1"}
        values: 0+90x60
    alert_rule_test:
      - alertname: APIServerLogTracesMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470", address: a}
            exp_annotations:
              summary: The apiserver is slow, but its log holds no traces.
              description: The apiserver's own metrics show calls of over a second, yet a:10470 read no trace. Its latency alerts cannot fire.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogtracesmissing

  - name: the apiservers are scraped at other addresses, and one has traces
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", operation="other"}
        values: 0x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="b:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="b:10470", operation="other"}
        values: 0x60
      - series: apiserverlog_trace_duration_seconds_count{job="apiserver-log-exporter", instance="b:10470", verb="PUT"}
        values: 0+10x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="elsewhere:6443", component="apiserver", resource="pods", verb="PUT", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="elsewhere:6443", component="apiserver", resource="pods", verb="PUT", le="1"}
        values: 0+90x60
    alert_rule_test:
      - {alertname: APIServerLogTracesMissing, eval_time: 30m, exp_alerts: []}

  - name: the apiserver is not scraped
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", operation="other"}
        values: 0x60
    alert_rule_test:
      - {alertname: APIServerLogTracesMissing, eval_time: 30m, exp_alerts: []}

  - name: the slow apiserver at this address is in another cluster
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", cluster="east", component="apiserver", resource="pods", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", cluster="east", component="apiserver", resource="pods", le="1"}
        values: 0+100x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470", cluster="west"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="west"}
        values: 0+10x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", cluster="west", component="apiserver", resource="pods", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", cluster="west", component="apiserver", resource="pods", le="1"}
        values: 0+90x60
    alert_rule_test:
      - {alertname: APIServerLogTracesMissing, eval_time: 30m, exp_alerts: []}

  - name: this apiserver is not scraped, and the slow one is in another cluster
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="b:6443", cluster="west", component="apiserver", resource="pods", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="b:6443", cluster="west", component="apiserver", resource="pods", le="1"}
        values: 0+90x60
    alert_rule_test:
      - {alertname: APIServerLogTracesMissing, eval_time: 30m, exp_alerts: []}

  - name: the traces, and the apiserver with this address, are in another cluster
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="elsewhere:6443", cluster="east", component="apiserver", resource="pods", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="elsewhere:6443", cluster="east", component="apiserver", resource="pods", le="1"}
        values: 0+90x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470", cluster="west"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470", cluster="west"}
        values: 0+10x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", cluster="west", component="apiserver", resource="pods", le="+Inf"}
        values: 0+100x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", cluster="west", component="apiserver", resource="pods", le="1"}
        values: 0+100x60
    alert_rule_test:
      - alertname: APIServerLogTracesMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east, job: apiserver-log-exporter, instance: "a:10470", address: a}
            exp_annotations:
              summary: The apiserver is slow, but its log holds no traces.
              description: The apiserver's own metrics show calls of over a second, yet a:10470 read no trace. Its latency alerts cannot fire.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogtracesmissing

  - name: three slow requests, which two jobs scrape
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
      - series: apiserverlog_internal_trace_duration_seconds_count{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", le="+Inf"}
        values: 0x19 3x40
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", le="1"}
        values: 0x60
      - series: apiserver_request_duration_seconds_bucket{job="kubernetes-apiservers", instance="a:6443", component="apiserver", resource="pods", le="+Inf"}
        values: 0x19 3x40
      - series: apiserver_request_duration_seconds_bucket{job="kubernetes-apiservers", instance="a:6443", component="apiserver", resource="pods", le="1"}
        values: 0x60
    alert_rule_test:
      - {alertname: APIServerLogTracesMissing, eval_time: 30m, exp_alerts: []}

  - name: a run of fast calls, long after a few slow ones
    interval: 50s
    input_series:
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", le="+Inf"}
        values: 9x20 109+100x30
      - series: apiserver_request_duration_seconds_bucket{job="apiserver", instance="a:6443", component="apiserver", resource="pods", le="1"}
        values: 0x20 100+100x30
      - series: etcd_request_duration_seconds_bucket{job="apiserver", instance="a:6443", operation="update", le="+Inf"}
        values: 9x20 109+100x30
      - series: etcd_request_duration_seconds_bucket{job="apiserver", instance="a:6443", operation="update", le="1"}
        values: 0x20 100+100x30
    promql_expr_test:
      - expr: max(max_over_time(address:apiserverlog_native_calls_over_1s:increase15m[1h]))
        eval_time: 40m
        exp_samples:
          - {labels: '{}', value: 0}
