# Tests of the alerts that page nobody. Run them with: promtool test rules hygiene.test.yaml
rule_files: [apiserver-log-exporter.rules.yaml]
evaluation_interval: 30m

tests:
  # 1 MiB in five minutes is 288 MiB a day.
  - name: steady growth, under the default quota and under one of 8 GiB
    interval: 5m
    input_series:
      - series: apiserverlog_etcd_db_size_bytes{job="apiserver-log-exporter", instance="a:10470", cluster="default"}
        values: 104857600+1048576x700
      - series: apiserverlog_etcd_db_size_bytes{job="apiserver-log-exporter", instance="a:10470", cluster="roomy"}
        values: 104857600+1048576x700
      - series: apiserverlog_etcd_db_quota_bytes{job="apiserver-log-exporter", instance="a:10470", cluster="roomy"}
        values: 8589934592x700
      - series: apiserverlog_etcd_db_size_bytes{job="apiserver-log-exporter", instance="a:10470", cluster="past-an-unknown-quota"}
        values: 3145728000+1048576x700
    alert_rule_test:
      - {alertname: APIServerLogEtcdFillingUp, eval_time: 47h, exp_alerts: []}
      - alertname: APIServerLogEtcdFillingUp
        eval_time: 50h
        exp_alerts:
          - exp_labels: {severity: warning, job: apiserver-log-exporter, cluster: default}
            exp_annotations:
              summary: etcd's database will reach its quota within a week.
              description: It has 1.316GiB left, and keeps growing. At its quota, etcd refuses writes.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdfillingup

  - name: one large install, and growth that would fill etcd within a day
    interval: 5m
    input_series:
      - series: apiserverlog_etcd_db_size_bytes{job="apiserver-log-exporter", instance="a:10470", cluster="install"}
        values: 104857600x600 1572864000x100
      - series: apiserverlog_etcd_db_size_bytes{job="apiserver-log-exporter", instance="a:10470", cluster="runaway"}
        values: 104857600x600 115343360+10485760x100
    promql_expr_test:
      - expr: group by (cluster) (last_over_time(ALERTS{alertname="APIServerLogEtcdFillingUp", alertstate="firing"}[3d]))
        eval_time: 55h
        exp_samples:
          - {labels: '{cluster="runaway"}', value: 1}

  - name: one call of an API that 1.32 removes, on 1.30, on 1.31 and on an unknown version
    interval: 5m
    input_series:
      - series: apiserverlog_apiserver_minor_version{job="apiserver-log-exporter", cluster="early"}
        values: 30x320
      - series: apiserverlog_apiserver_minor_version{job="apiserver-log-exporter", cluster="next"}
        values: 31x320
      - series: apiserverlog_deprecated_api_requests_total{job="apiserver-log-exporter", cluster="early", user="system:serviceaccount:shop:indexer", group="flowcontrol.apiserver.k8s.io", version="v1beta3", resource="flowschemas", removed_release="1.32"}
        values: 0x2 1x300
      - series: apiserverlog_deprecated_api_requests_total{job="apiserver-log-exporter", cluster="next", user="system:serviceaccount:shop:indexer", group="flowcontrol.apiserver.k8s.io", version="v1beta3", resource="flowschemas", removed_release="1.32"}
        values: 0x2 1x300
      - series: apiserverlog_deprecated_api_requests_total{job="apiserver-log-exporter", cluster="unknown", user="system:serviceaccount:shop:indexer", group="flowcontrol.apiserver.k8s.io", version="v1beta3", resource="flowschemas", removed_release="1.32"}
        values: 0x2 1x300
      - series: apiserverlog_deprecated_api_requests_total{job="apiserver-log-exporter", cluster="next", user="system:kube-controller-manager", group="flowcontrol.apiserver.k8s.io", version="v1beta3", resource="flowschemas", removed_release="1.32"}
        values: 0x2 1x300
      - series: apiserverlog_deprecated_api_requests_total{job="apiserver-log-exporter", cluster="unknown", user="system:serviceaccount:shop:indexer", group="flowcontrol.apiserver.k8s.io", version="v1beta3", resource="endpoints", removed_release=""}
        values: 0x2 1x300
    alert_rule_test:
      - alertname: APIServerLogRemovedAPIInUse
        eval_time: 23h
        exp_alerts:
          - exp_labels: {severity: info, job: apiserver-log-exporter, cluster: next, user: "system:serviceaccount:shop:indexer", group: flowcontrol.apiserver.k8s.io, version: v1beta3, resource: flowschemas, removed_release: "1.32"}
            exp_annotations:
              summary: A client calls an API that Kubernetes 1.32 removes.
              description: In the last day, system:serviceaccount:shop:indexer called flowschemas in flowcontrol.apiserver.k8s.io/v1beta3.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogremovedapiinuse
          - exp_labels: {severity: info, job: apiserver-log-exporter, cluster: unknown, user: "system:serviceaccount:shop:indexer", group: flowcontrol.apiserver.k8s.io, version: v1beta3, resource: flowschemas, removed_release: "1.32"}
            exp_annotations:
              summary: A client calls an API that Kubernetes 1.32 removes.
              description: In the last day, system:serviceaccount:shop:indexer called flowschemas in flowcontrol.apiserver.k8s.io/v1beta3.
              runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogremovedapiinuse
      - {alertname: APIServerLogRemovedAPIInUse, eval_time: 25h, exp_alerts: []}
