# Sets each value that the defaults leave empty, so that every branch of the templates is rendered.
externalURL: https://apiserver-logs.example.com/
keepTracesOn: {enabled: true, apiserverPort: 8443}
daemonSet:
  image: registry.example.com/apiserver-log-exporter:1.0.0
  imagePullSecrets: [{name: registry}]
  extraArgs: [--log.level=debug]
  auditLog: /var/log/kubernetes/audit/audit.log
  webConfigSecret: web-config
  priorityClassName: system-cluster-critical
podMonitor:
  labels: {release: monitoring}
  endpoint:
    interval: 20s
    relabelings:
      - {action: replace, targetLabel: cluster, replacement: east}
    scheme: https
    tlsConfig:
      ca: {secret: {name: web-config, key: ca.crt}}
    basicAuth:
      username: {name: scrape, key: username}
      password: {name: scrape, key: password}
prometheusRule:
  labels: {release: monitoring}
  alertLabels: {team: platform}
  alerts:
    APIServerLogEtcdSlow: {threshold: 20, for: 2m, labels: {severity: critical}}
    APIServerLogExporterLagging: {threshold: 8000000}
    APIServerLogNamespaceMissing: {enabled: false}
    APIServerLogEtcdOutOfSpace: {enabled: true}
    APIServerLogRestartingOften: {for: 1m}
    APIServerLogRestarted: {enabled: false}
    APIServerLogRecentIncident: {enabled: false}
dashboards:
  annotations: {grafana_folder: Kubernetes}
ingress: {enabled: true, className: nginx, annotations: {cert-manager.io/cluster-issuer: site}, tlsSecret: apiserver-logs}
networkPolicy:
  enabled: true
  from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
