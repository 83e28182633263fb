# alertmanager.yaml for the Prometheus operator, where its comments are. Fill in your receivers.
#
# The operator lets this object see only alerts whose label `namespace` is its own namespace. The
# chart gives each alert its release's namespace, or else prometheusRule.alertLabels.namespace.
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata:
  name: apiserver-log-exporter
  namespace: kube-system
spec:
  route:
    matchers: [{name: alertname, matchType: "=~", value: APIServerLog.+}]
    receiver: people
    groupBy: [cluster, alertname]
    groupWait: 1m
    routes:
      - matchers: [{name: alertname, matchType: "=", value: APIServerLogIncident}]
        receiver: people
        groupBy: [cluster, alertname, cause]
        groupWait: 2s
        groupInterval: 30s
      - matchers: [{name: alertname, matchType: "=~", value: APIServerLog(EtcdFillingUp|RemovedAPIInUse)}]
        receiver: tickets
        repeatInterval: 24h
      - matchers: [{name: severity, matchType: "=", value: info}]
        receiver: nobody
  receivers:
    - name: nobody
    - name: people
      webhookConfigs: [{url: "http://192.0.2.2/alerts", sendResolved: true}]
    - name: tickets
      webhookConfigs: [{url: "http://192.0.2.2/alerts/tickets"}]
  inhibitRules:
    - sourceMatch:
        - {name: alertname, matchType: "=", value: APIServerLogIncident}
        - {name: cause, matchType: "=~", value: "etcd_.+|storage_slow|expensive_lists|watch_storm|request_flood|write_loop|apiserver_starved"}
      targetMatch:
        - {name: alertname, matchType: "=~", value: "APIServerLogEtcd(Very)?Slow"}
        - {name: severity, matchType: "=", value: warning}
      equal: [cluster]
    - sourceMatch:
        - {name: alertname, matchType: "=", value: APIServerLogIncident}
        - {name: cause, matchType: "=~", value: "etcd_.+|storage_slow|expensive_lists|watch_storm|request_flood|write_loop|apiserver_starved"}
        - {name: severity, matchType: "!=", value: warning}
      targetMatch:
        - {name: alertname, matchType: "=~", value: "APIServerLogEtcd(Very)?Slow"}
      equal: [cluster]
