# Tests of the alerts on the exporter's own health. Run them with: promtool test rules exporter.test.yaml
rule_files: [apiserver-log-exporter.rules.yaml]
evaluation_interval: 1m

tests:
  - name: one exporter stays down, and another only restarts
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x9 0x50
      - series: up{job="apiserver-log-exporter", instance="b:10470"}
        values: 1x9 0x1 1x50
    alert_rule_test:
      - {alertname: APIServerLogExporterDown, eval_time: 11m, exp_alerts: []}
      - alertname: APIServerLogExporterDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: An exporter cannot be scraped.
              description: Nothing is known of the apiserver on a:10470, and its other alerts cannot fire.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterdown
      - {alertname: APIServerLogExporterMissing, eval_time: 30m, exp_alerts: []}

  - name: the job does not exist
    interval: 1m
    alert_rule_test:
      - alertname: APIServerLogExporterMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An apiserver has no exporter.
              description: Prometheus has fewer instances in the job apiserver-log-exporter than the 1 it should have.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexportermissing

  - name: two apiservers, and an upgrade drops one sidecar
    interval: 1m
    input_series:
      - series: up{job="apiserver", instance="a:6443"}
        values: 1x90
      - series: up{job="apiserver", instance="b:6443"}
        values: 1x90
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x90
      - series: up{job="apiserver-log-exporter", instance="b:10470"}
        values: 1x19 stale
    alert_rule_test:
      - {alertname: APIServerLogExporterMissing, eval_time: 19m, exp_alerts: []}
      - alertname: APIServerLogExporterMissing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An apiserver has no exporter.
              description: Prometheus has fewer instances in the job apiserver-log-exporter than the 2 it should have.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexportermissing

  - name: the same where the apiservers are not scraped
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x90
      - series: up{job="apiserver-log-exporter", instance="b:10470"}
        values: 1x64 stale
    alert_rule_test:
      - {alertname: APIServerLogExporterMissing, eval_time: 64m, exp_alerts: []}
      - alertname: APIServerLogExporterMissing
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An apiserver has no exporter.
              description: Prometheus has fewer instances in the job apiserver-log-exporter than the 2 it should have.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexportermissing

  - name: a node is retired with its apiserver
    interval: 1m
    input_series:
      - series: up{job="apiserver", instance="a:6443"}
        values: 1x90
      - series: up{job="apiserver", instance="b:6443"}
        values: 1x64 stale
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x90
      - series: up{job="apiserver-log-exporter", instance="b:10470"}
        values: 1x64 stale
    alert_rule_test:
      - {alertname: APIServerLogExporterMissing, eval_time: 85m, exp_alerts: []}

  - name: one of two clusters has no exporter
    interval: 1m
    input_series:
      - series: up{job="apiserver", instance="a:6443", cluster="east"}
        values: 1x90
      - series: up{job="apiserver-log-exporter", instance="a:10470", cluster="east"}
        values: 1x90
      - series: up{job="apiserver", instance="b:6443", cluster="west"}
        values: 1x90
    alert_rule_test:
      - alertname: APIServerLogExporterMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: west}
            exp_annotations:
              summary: An apiserver has no exporter.
              description: Prometheus has fewer instances in the job apiserver-log-exporter than the 1 it should have.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexportermissing

  - name: one log stays unreadable, and another is away for a restart
    interval: 1m
    input_series:
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x9 0x50
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="b:10470"}
        values: 1x9 0x1 1x50
    alert_rule_test:
      - {alertname: APIServerLogExporterBlind, eval_time: 11m, exp_alerts: []}
      - alertname: APIServerLogExporterBlind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: An exporter cannot read the apiserver's log.
              description: The exporter on a:10470 has no log to read, so its counters stand still.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterblind

  - name: the wrong file, which does not even grow
    interval: 1m
    input_series:
      - series: apiserverlog_unparsed_lines_total{job="apiserver-log-exporter", instance="a:10470", reason="no_header"}
        values: 40x60
      - series: apiserverlog_messages_total{job="apiserver-log-exporter", instance="a:10470", level="info"}
        values: 0x60
    alert_rule_test:
      - alertname: APIServerLogExporterReadsNoRecords
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: What an exporter reads is not an apiserver's log.
              description: The exporter on a:10470 reads lines, but finds no log records in them.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterreadsnorecords

  - name: the format changes to one that is not understood
    interval: 1m
    input_series:
      - series: apiserverlog_unparsed_lines_total{job="apiserver-log-exporter", instance="a:10470", reason="no_header"}
        values: 0x9 10+10x70
      - series: apiserverlog_messages_total{job="apiserver-log-exporter", instance="a:10470", level="info"}
        values: 0+10x9 90x70
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+60x9 540x70
    alert_rule_test:
      - {alertname: APIServerLogExporterReadsNoRecords, eval_time: 30m, exp_alerts: []}
      - alertname: APIServerLogExporterReadsNoRecords
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: What an exporter reads is not an apiserver's log.
              description: The exporter on a:10470 reads lines, but finds no log records in them.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterreadsnorecords

  - name: a shared journal, and an apiserver that says nothing
    interval: 1m
    input_series:
      - series: apiserverlog_unparsed_lines_total{job="apiserver-log-exporter", instance="a:10470", reason="no_header"}
        values: 0+500x60
      - series: apiserverlog_messages_total{job="apiserver-log-exporter", instance="a:10470", level="info"}
        values: 0+1x60
      - series: apiserverlog_last_message_timestamp_seconds{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+60x60
      - series: apiserverlog_unparsed_lines_total{job="apiserver-log-exporter", instance="b:10470", reason="no_header"}
        values: 0x60
      - series: apiserverlog_messages_total{job="apiserver-log-exporter", instance="b:10470", level="info"}
        values: 0x60
    alert_rule_test:
      - {alertname: APIServerLogExporterReadsNoRecords, eval_time: 55m, exp_alerts: []}

  - name: one exporter stays behind, and another catches up
    interval: 1m
    input_series:
      - series: apiserverlog_source_lag_bytes{job="apiserver-log-exporter", instance="a:10470"}
        values: 8388608x60
      - series: apiserverlog_source_lag_bytes{job="apiserver-log-exporter", instance="b:10470"}
        values: 8388608x2 0x50
    alert_rule_test:
      - {alertname: APIServerLogExporterLagging, eval_time: 2m, exp_alerts: []}
      - alertname: APIServerLogExporterLagging
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: An exporter is falling behind the log.
              description: The exporter on a:10470 has 8MiB left to read, so its numbers are late.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterlagging

  - name: every five minutes a file is removed before it is read
    interval: 5m
    input_series:
      - series: apiserverlog_source_errors_total{job="apiserver-log-exporter", instance="a:10470", reason="lost"}
        values: 0+1x12
    alert_rule_test:
      - alertname: APIServerLogExporterLosingLines
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470", reason: lost}
            exp_annotations:
              summary: An exporter keeps missing parts of the log.
              description: The exporter on a:10470 has kept finding files lost for over 20 minutes, so its counts may be low.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterlosinglines

  - name: every five minutes the log is truncated with no copy
    interval: 5m
    input_series:
      - series: apiserverlog_source_errors_total{job="apiserver-log-exporter", instance="a:10470", reason="truncated"}
        values: 0+1x12
    alert_rule_test:
      - alertname: APIServerLogExporterLosingLines
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470", reason: truncated}
            exp_annotations:
              summary: An exporter keeps missing parts of the log.
              description: The exporter on a:10470 has kept finding files truncated for over 20 minutes, so its counts may be low.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterlosinglines

  - name: reads fail for good, which counts once
    interval: 1m
    input_series:
      - series: apiserverlog_source_errors_total{job="apiserver-log-exporter", instance="a:10470", reason="read"}
        values: 0 1x60
      - series: apiserverlog_source_up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1 0x60
    alert_rule_test:
      - {alertname: APIServerLogExporterLosingLines, eval_time: 35m, exp_alerts: []}
      - alertname: APIServerLogExporterBlind
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: An exporter cannot read the apiserver's log.
              description: The exporter on a:10470 has no log to read, so its counters stand still.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterblind

  - name: two edits of the manifest, and files that open a moment late
    interval: 1m
    input_series:
      - series: apiserverlog_source_errors_total{job="apiserver-log-exporter", instance="a:10470", reason="lost"}
        values: 0 1x7 2x50
      - series: apiserverlog_source_errors_total{job="apiserver-log-exporter", instance="a:10470", reason="open"}
        values: 0+1x60
    alert_rule_test:
      - {alertname: APIServerLogExporterLosingLines, eval_time: 15m, exp_alerts: []}
      - {alertname: APIServerLogExporterLosingLines, eval_time: 35m, exp_alerts: []}

  - name: a family fills up
    interval: 1m
    input_series:
      - series: apiserverlog_series_overflow_total{job="apiserver-log-exporter", instance="a:10470", family="apiserverlog_webhook_failures_total"}
        values: 0x9 7x50
    alert_rule_test:
      - {alertname: APIServerLogExporterOverflowing, eval_time: 9m, exp_alerts: []}
      - alertname: APIServerLogExporterOverflowing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: info, job: apiserver-log-exporter, instance: "a:10470", family: apiserverlog_webhook_failures_total}
            exp_annotations:
              summary: A metric family is full, and new names are counted as (other).
              description: On a:10470, apiserverlog_webhook_failures_total has reached --metrics.max-series.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporteroverflowing

  - name: one state file stays unwritable, and another fails once
    interval: 1m
    input_series:
      - series: apiserverlog_state_save_errors_total{job="apiserver-log-exporter", instance="a:10470"}
        values: 0+6x60
      - series: apiserverlog_state_save_errors_total{job="apiserver-log-exporter", instance="b:10470"}
        values: 0 1x60
    alert_rule_test:
      - {alertname: APIServerLogExporterCannotSave, eval_time: 9m, exp_alerts: []}
      - alertname: APIServerLogExporterCannotSave
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: An exporter cannot write its state file.
              description: The exporter on a:10470 still counts, but its next restart may count old events again.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexportercannotsave

  - name: two jobs scrape one apiserver
    interval: 1m
    input_series:
      - series: up{job="apiserver", instance="a:6443"}
        values: 1x60
      - series: up{job="kubernetes-apiservers", instance="a:6443"}
        values: 1x60
      - series: up{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x60
    alert_rule_test:
      - {alertname: APIServerLogExporterMissing, eval_time: 30m, exp_alerts: []}

  - name: one apiserver has two exporters, which does not make up for another that has none
    interval: 1m
    input_series:
      - series: up{job="apiserver", instance="a:6443"}
        values: 1x60
      - series: up{job="apiserver", instance="b:6443"}
        values: 1x60
      - series: up{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 1x60
      - series: up{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 1x60
    alert_rule_test:
      - alertname: APIServerLogExporterDuplicated
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: An apiserver has more than one exporter.
              description: Prometheus scrapes 2 exporters as a:10470, so the dashboards count each event that many times.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterduplicated
      - alertname: APIServerLogExporterMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An apiserver has no exporter.
              description: Prometheus has fewer instances in the job apiserver-log-exporter than the 2 it should have.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexportermissing

  - name: the second exporter is removed, where the apiservers are not scraped
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 1x90
      - series: up{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 1x64 stale
    alert_rule_test:
      - {alertname: APIServerLogExporterDuplicated, eval_time: 85m, exp_alerts: []}
      - {alertname: APIServerLogExporterMissing, eval_time: 85m, exp_alerts: []}

  - name: a pod of the DaemonSet is replaced, and another cluster uses the same address
    interval: 1m
    input_series:
      - series: up{job="apiserver-log-exporter", instance="a:10470", cluster="east", pod="old"}
        values: 1x10 stale
      - series: up{job="apiserver-log-exporter", instance="a:10470", cluster="east", pod="new"}
        values: _x9 1x50
      - series: up{job="apiserver-log-exporter", instance="a:10470", cluster="west"}
        values: 1x60
    alert_rule_test:
      - {alertname: APIServerLogExporterDuplicated, eval_time: 11m, exp_alerts: []}
      - {alertname: APIServerLogExporterDuplicated, eval_time: 30m, exp_alerts: []}

  - name: a's etcd is external, b loses etcd's log, and c could never read its audit log
    interval: 1m
    input_series:
      - series: apiserverlog_log_up{job="apiserver-log-exporter", instance="a:10470", log="etcd"}
        values: 0x30
      - series: apiserverlog_log_up{job="apiserver-log-exporter", instance="a:10470", log="scheduler"}
        values: 0x30
      - series: apiserverlog_log_up{job="apiserver-log-exporter", instance="b:10470", log="etcd"}
        values: 1x10 0x20
      - series: apiserverlog_log_up{job="apiserver-log-exporter", instance="c:10470", log="audit"}
        values: 0x30
    alert_rule_test:
      - {alertname: APIServerLogExporterLacksLog, eval_time: 4m, exp_alerts: []}
      - alertname: APIServerLogExporterLacksLog
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "b:10470", log: etcd}
            exp_annotations:
              summary: An exporter cannot read one of its logs.
              description: The exporter on b:10470 cannot read the etcd log, so incidents may go unseen or lack their cause.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterlackslog
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "c:10470", log: audit}
            exp_annotations:
              summary: An exporter cannot read one of its logs.
              description: The exporter on c:10470 cannot read the audit log, so incidents may go unseen or lack their cause.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterlackslog

  - name: the audit log is read too slowly
    interval: 1m
    input_series:
      - series: apiserverlog_source_lag_bytes{job="apiserver-log-exporter", instance="a:10470"}
        values: 0x30
      - series: apiserverlog_log_lag_bytes{job="apiserver-log-exporter", instance="a:10470", log="audit"}
        values: 2097152x30
    promql_expr_test:
      - expr: count(ALERTS{alertname="APIServerLogExporterLagging", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 1}
