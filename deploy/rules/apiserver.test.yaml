# Tests of the alerts on webhooks, namespaces and restarts. Run them with: promtool test rules apiserver.test.yaml
rule_files: [apiserver-log-exporter.rules.yaml, optional.rules.yaml]
evaluation_interval: 1m

tests:
  - name: a dead webhook behind three apiservers is one alert
    interval: 1m
    input_series:
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="closed", reason="connection_refused"}
        values: 0+2x60
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="b:10470", webhook="policy.example.com", policy="closed", reason="connection_refused"}
        values: 0+2x60
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="c:10470", webhook="policy.example.com", policy="closed", reason="connection_refused"}
        values: 0+2x60
    alert_rule_test:
      - {alertname: APIServerLogWebhookFailingClosed, eval_time: 4m, exp_alerts: []}
      - alertname: APIServerLogWebhookFailingClosed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: apiserver-log-exporter, webhook: policy.example.com, policy: closed}
            exp_annotations:
              summary: A broken admission webhook is rejecting requests.
              description: About 18 requests were rejected in 3 minutes because calls to policy.example.com failed.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogwebhookfailingclosed
      - {alertname: APIServerLogWebhookFailingOpen, eval_time: 30m, exp_alerts: []}

  - name: one controller retries every 17 minutes
    interval: 1m
    input_series:
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="closed", reason="connection_refused"}
        values: 0 1x16 2x16 3x16
    alert_rule_test:
      - {alertname: APIServerLogWebhookFailingClosed, eval_time: 30m, exp_alerts: []}
      - alertname: APIServerLogWebhookKeepsFailingClosed
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, webhook: policy.example.com, policy: closed}
            exp_annotations:
              summary: A broken admission webhook has been rejecting requests for a while.
              description: Calls to policy.example.com keep failing, and each failure rejects its request.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogwebhookkeepsfailingclosed

  - name: a dead webhook that fails open pages nobody
    interval: 1m
    input_series:
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="open", reason="connection_refused"}
        values: 0+20x60
    alert_rule_test:
      - alertname: APIServerLogWebhookFailingOpen
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, webhook: policy.example.com, policy: open}
            exp_annotations:
              summary: Requests are admitted without a webhook that should see them.
              description: Calls to policy.example.com keep failing, and each request went ahead without it.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogwebhookfailingopen
      - {alertname: APIServerLogWebhookFailingClosed, eval_time: 30m, exp_alerts: []}
      - {alertname: APIServerLogWebhookKeepsFailingClosed, eval_time: 30m, exp_alerts: []}

  - name: a webhook is away for a minute while it rolls out
    interval: 1m
    input_series:
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="closed", reason="connection_refused"}
        values: 0x10 300x50
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="open", reason="connection_refused"}
        values: 0x10 300x50
    alert_rule_test:
      - {alertname: APIServerLogWebhookFailingClosed, eval_time: 12m, exp_alerts: []}
      - {alertname: APIServerLogWebhookFailingClosed, eval_time: 16m, exp_alerts: []}
      - {alertname: APIServerLogWebhookKeepsFailingClosed, eval_time: 29m, exp_alerts: []}
      - {alertname: APIServerLogWebhookKeepsFailingClosed, eval_time: 36m, exp_alerts: []}
      - {alertname: APIServerLogWebhookFailingOpen, eval_time: 29m, exp_alerts: []}
      - {alertname: APIServerLogWebhookFailingOpen, eval_time: 36m, exp_alerts: []}

  - name: clients hang up
    interval: 1m
    input_series:
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="closed", reason="canceled"}
        values: 0+20x60
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="open", reason="canceled"}
        values: 0+20x60
    alert_rule_test:
      - {alertname: APIServerLogWebhookFailingClosed, eval_time: 30m, exp_alerts: []}
      - {alertname: APIServerLogWebhookKeepsFailingClosed, eval_time: 30m, exp_alerts: []}
      - {alertname: APIServerLogWebhookFailingOpen, eval_time: 30m, exp_alerts: []}

  - name: an old log read at first start
    interval: 1m
    input_series:
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="closed", reason="connection_refused"}
        values: _x9 5000x50
    alert_rule_test:
      - {alertname: APIServerLogWebhookFailingClosed, eval_time: 16m, exp_alerts: []}
      - {alertname: APIServerLogWebhookKeepsFailingClosed, eval_time: 36m, exp_alerts: []}

  - name: a namespace stays missing and two logs show it, while kube-system was only late
    interval: 1m
    input_series:
      - series: apiserverlog_missing_namespace_errors_total{job="apiserver-log-exporter", instance="a:10470", object_namespace="gone", source="message"}
        values: 0+1x60
      - series: apiserverlog_missing_namespace_errors_total{job="apiserver-log-exporter", instance="a:10470", object_namespace="gone", source="audit"}
        values: 0+3x60
      - series: apiserverlog_missing_namespace_errors_total{job="apiserver-log-exporter", instance="b:10470", object_namespace="gone", source="audit"}
        values: 0+2x60
      - series: apiserverlog_missing_namespace_errors_total{job="apiserver-log-exporter", instance="a:10470", object_namespace="kube-system", source="message"}
        values: 0 6x59
    alert_rule_test:
      - {alertname: APIServerLogNamespaceMissing, eval_time: 9m, exp_alerts: []}
      - alertname: APIServerLogNamespaceMissing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, object_namespace: gone}
            exp_annotations:
              summary: Something keeps writing to a namespace that does not exist.
              description: About 50 requests failed in 10 minutes because the namespace gone was not found.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlognamespacemissing

  - name: two restarts, as in an upgrade
    interval: 1m
    input_series:
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="started"}
        values: 1x10 2x4 3x50
      - series: apiserverlog_apiserver_start_time_seconds{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x10 660x4 960x50
    alert_rule_test:
      - {alertname: APIServerLogRestarted, eval_time: 10m, exp_alerts: []}
      - alertname: APIServerLogRestarted
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: info, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: An apiserver restarted.
              description: The apiserver on a:10470 started in the last 15 minutes.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogrestarted
      - {alertname: APIServerLogRestarted, eval_time: 32m, exp_alerts: []}
      - {alertname: APIServerLogRestartingOften, eval_time: 20m, exp_alerts: []}

  - name: a crash loop
    interval: 1m
    input_series:
      - series: apiserverlog_lifecycle_events_total{job="apiserver-log-exporter", instance="a:10470", event="started"}
        values: 1x10 2x4 3x4 4x40
      - series: apiserverlog_apiserver_start_time_seconds{job="apiserver-log-exporter", instance="a:10470"}
        values: 1x10 660x4 960x4 1260x40
    alert_rule_test:
      - alertname: APIServerLogRestartingOften
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, instance: "a:10470"}
            exp_annotations:
              summary: An apiserver keeps restarting.
              description: The apiserver on a:10470 restarted at least 3 times in 30 minutes.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogrestartingoften

  - name: just under three failures in 3 minutes, seen by two exporters
    interval: 70s
    input_series:
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="closed", reason="tls", pod="sidecar"}
        values: 0+1x60
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", webhook="policy.example.com", policy="closed", reason="tls", pod="daemon"}
        values: 0+1x60
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="APIServerLogWebhookFailingClosed", alertstate="firing"}[1h])
        eval_time: 40m
        exp_samples: []

  - name: two restarts, seen by two exporters
    interval: 1m
    input_series:
      - series: apiserverlog_apiserver_start_time_seconds{job="apiserver-log-exporter", instance="a:10470", pod="sidecar"}
        values: 1x10 660x4 960x50
      - series: apiserverlog_apiserver_start_time_seconds{job="apiserver-log-exporter", instance="a:10470", pod="daemon"}
        values: 1x10 660x4 960x50
    alert_rule_test:
      - {alertname: APIServerLogRestartingOften, eval_time: 20m, exp_alerts: []}

  - name: an incident quiets its own webhook in its own cluster until 25 minutes after its end, and a warning only warnings
    interval: 1m
    input_series:
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", cluster="east", webhook="a.example", policy="closed", reason="timeout"}
        values: 0+5x90
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", cluster="east", webhook="b.example", policy="closed", reason="timeout"}
        values: 0+5x90
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cluster="east", cause="admission_webhook", culprit="a.example", severity="critical"}
        values: 1x30 stale
      - series: apiserverlog_webhook_failures_total{job="apiserver-log-exporter", instance="a:10470", cluster="west", webhook="a.example", policy="closed", reason="timeout"}
        values: 0+5x90
      - series: apiserverlog_incident_active{job="apiserver-log-exporter", instance="a:10470", cluster="west", cause="admission_webhook", culprit="a.example", severity="warning"}
        values: 1x30 stale
    promql_expr_test:
      - expr: group by (alertname, cluster, webhook) (ALERTS{alertname=~"APIServerLogWebhook.+", alertstate="firing"})
        eval_time: 53m
        exp_samples:
          - {labels: '{alertname="APIServerLogWebhookFailingClosed", cluster="east", webhook="b.example"}', value: 1}
          - {labels: '{alertname="APIServerLogWebhookKeepsFailingClosed", cluster="east", webhook="b.example"}', value: 1}
          - {labels: '{alertname="APIServerLogWebhookFailingClosed", cluster="west", webhook="a.example"}', value: 1}
      - expr: group by (alertname, cluster, webhook) (ALERTS{alertname=~"APIServerLogWebhook.+", alertstate="firing"})
        eval_time: 85m
        exp_samples:
          - {labels: '{alertname="APIServerLogWebhookFailingClosed", cluster="east", webhook="a.example"}', value: 1}
          - {labels: '{alertname="APIServerLogWebhookKeepsFailingClosed", cluster="east", webhook="a.example"}', value: 1}
          - {labels: '{alertname="APIServerLogWebhookFailingClosed", cluster="east", webhook="b.example"}', value: 1}
          - {labels: '{alertname="APIServerLogWebhookKeepsFailingClosed", cluster="east", webhook="b.example"}', value: 1}
          - {labels: '{alertname="APIServerLogWebhookFailingClosed", cluster="west", webhook="a.example"}', value: 1}
          - {labels: '{alertname="APIServerLogWebhookKeepsFailingClosed", cluster="west", webhook="a.example"}', value: 1}
