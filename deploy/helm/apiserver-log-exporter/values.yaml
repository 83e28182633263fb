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
  # /etc/apiserver-log-exporter, so it can hold the certificates too, and the key
  # peer-password if it sets passwords.
  webConfigSecret: ""
  # The kubelet's podLogsDir.
  podLogsDir: /var/log/pods
  # The apiserver's --audit-log-path on the node, such as /var/log/kubernetes/audit/audit.log.
  # Group 0 must be able to read it.
  auditLog: ""
  # The totals and the past incidents outlive the pod in this directory of the node.
  stateDir: /var/lib/apiserver-log-exporter
  # An init container, which runs as root with no capabilities, lets group 0 write in stateDir. Without it
  # the state lasts only as long as the pod, unless you give the directory to securityContext.runAsUser.
  prepareStateDir: true
  # The exporters fetch each other's signals, so that each gives the whole cluster's answer.
  peers: true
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

# Leads the host of externalURL to the live page. Set a password first, there or in webConfigSecret.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

# Lets the exporters reach only each other and DNS, and be reached only by each other and by `from`.
networkPolicy:
  enabled: false
  # NetworkPolicy peers, such as your Prometheus and your ingress controller. With none, any pod with
  # the label app.kubernetes.io/name=prometheus may connect.
  from: []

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
