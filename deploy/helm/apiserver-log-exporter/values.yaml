# Where people reach the live page, such as https://apiserver-logs.example.com. Alerts and dashboards
# link to it. Without it they link to localhost, and an alert gives the port-forward command.
externalURL: ""

daemonSet:
  # Switch it off where the exporter runs as a sidecar or as a static pod, or each event counts twice.
  enabled: true
  # By default, ghcr.io/apiserverlogexporter/apiserver-log-exporter at the chart's appVersion.
  image: ""
  imagePullPolicy: IfNotPresent
  imagePullSecrets: []
  # Must outlast podMonitor.interval, or Prometheus misses the first event of each new series.
  newSeriesHold: 35s
  extraArgs: []
  # A Secret whose key web.yaml is the --web.config.file. All its keys appear in
  # /etc/apiserver-log-exporter, so it can hold the certificates too.
  webConfigSecret: ""
  # The kubelet's podLogsDir.
  podLogsDir: /var/log/pods
  # The apiserver's --audit-log-path on the node, such as /var/log/kubernetes/audit/audit.log.
  # Group 0 must be able to read it.
  auditLog: ""
  # Where this directory belongs to securityContext.runAsUser, the totals outlive the pod. Elsewhere
  # they are kept with the pod, and a new pod counts again from the logs that the node still has.
  stateDir: /var/lib/apiserver-log-exporter
  # Keep it below the memory limit, and well above the 64 MB that a busy exporter holds.
  goMemLimit: 200MiB
  resources:
    requests:
      cpu: 10m
      memory: 64Mi
    limits:
      memory: 256Mi
  securityContext:
    runAsNonRoot: true
    runAsUser: 65534
    # Pod logs are 0640 root:root.
    runAsGroup: 0
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]
    seccompProfile:
      type: RuntimeDefault
  # Nodes that have this label, whatever its value, run the exporter.
  nodeLabel: node-role.kubernetes.io/control-plane
  tolerations:
    - operator: Exists
  priorityClassName: ""

# From Kubernetes 1.31, slow requests are logged only at verbosity 2. This runs a second pod beside
# each apiserver, which sets that after each start. Leave it off if yours logs at 2 or above already.
keepTracesOn:
  enabled: false
  apiserverPort: 6443

# Scrapes the exporter wherever it runs: DaemonSet, sidecar or static pod.
podMonitor:
  enabled: true
  # kube-prometheus-stack ignores it without `release: <that chart's release>`. With no labels here,
  # it gets `release: kube-prometheus-stack`.
  labels: {}
  # Each second more delays a page by one, and lets shorter harm page.
  interval: 5s
  # More fields for the endpoint, such as scheme, tlsConfig and basicAuth.
  # Its relabelings run after the chart's own.
  endpoint: {}

prometheusRule:
  enabled: true
  # As podMonitor.labels.
  labels: {}
  # Labels for every alert, such as `team: platform`. `namespace` is the release's unless set here:
  # an AlertmanagerConfig sees only the alerts that have its own.
  alertLabels: {}
  # Changes to single alerts, by name. docs/alerts.md shows which have a threshold, and which are off
  # until they are named here.
  #   APIServerLogEtcdSlow: {threshold: 20, for: 2m, labels: {severity: critical}}
  #   APIServerLogEtcdOutOfSpace: {enabled: true}
  #   APIServerLogNamespaceMissing: {enabled: false}
  alerts: {}

dashboards:
  enabled: true
  # What Grafana's dashboard sidecar looks for.
  labels:
    grafana_dashboard: "1"
  annotations: {}
