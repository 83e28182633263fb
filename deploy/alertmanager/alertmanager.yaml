# A whole configuration for Alertmanager. Copy the routes, ahead of your own, and the inhibit rules,
# and put your receivers' names in place of `people` and `tickets`. alertmanagerconfig.yaml is the
# same for the Prometheus operator.
route:
  receiver: people
  routes:
    # The rule has waited already. Alertmanager's defaults would add 30s to the page, and up to
    # five minutes to its end.
    - matchers: [alertname = APIServerLogIncident]
      receiver: people
      group_by: [cluster, alertname, cause]
      group_wait: 2s
      group_interval: 30s
    - matchers: ['alertname =~ "APIServerLog(EtcdFillingUp|RemovedAPIInUse)"']
      receiver: tickets
      group_by: [cluster, alertname]
      repeat_interval: 24h
    - matchers: ['alertname =~ "APIServerLog.+"', severity = info]
      receiver: nobody
    # A symptom can fire before its cause, so it waits for that.
    - matchers: ['alertname =~ "APIServerLog.+"']
      receiver: people
      group_by: [cluster, alertname]
      group_wait: 1m

receivers:
  - name: nobody
  - name: people
    webhook_configs:
      - url: http://192.0.2.2/alerts
        send_resolved: true
  - name: tickets
    webhook_configs:
      - url: http://192.0.2.2/alerts/tickets

# An incident that explains etcd's latency holds back the two alerts on it, but a warning never holds
# back a critical one. The rules themselves keep all other symptoms quiet.
inhibit_rules:
  - source_matchers:
      - alertname = APIServerLogIncident
      - cause =~ "etcd_.+|storage_slow|expensive_lists|watch_storm|request_flood|write_loop|apiserver_starved"
    target_matchers: ['alertname =~ "APIServerLogEtcd(Very)?Slow"', severity = warning]
    equal: [cluster]
  - source_matchers:
      - alertname = APIServerLogIncident
      - cause =~ "etcd_.+|storage_slow|expensive_lists|watch_storm|request_flood|write_loop|apiserver_starved"
      - severity != warning
    target_matchers: ['alertname =~ "APIServerLogEtcd(Very)?Slow"']
    equal: [cluster]
