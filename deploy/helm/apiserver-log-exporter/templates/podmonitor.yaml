{{- if and .Values.podMonitor.enabled (not (include "apiserver-log-exporter.lacksOperator" .)) }}
{{- if and .Values.externalURL (not (regexMatch "^https?://[^?#$ ]+$" .Values.externalURL)) }}
  {{- fail (printf "externalURL: %q is not a URL such as https://apiserver-logs.example.com" .Values.externalURL) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
    {{- include "apiserver-log-exporter.prometheusLabels" .Values.podMonitor.labels | nindent 4 }}
spec:
  namespaceSelector:
    matchNames: {{ list "kube-system" .Release.Namespace | uniq | toJson }}
  selector:
    matchLabels:
      apiserver-log-exporter/scrape: "true"
  podMetricsEndpoints:
    {{- $endpoint := .Values.podMonitor.endpoint | default dict }}
    - interval: {{ $endpoint.interval | default .Values.podMonitor.interval }}
      {{- with omit $endpoint "interval" "relabelings" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      relabelings:
        # The sidecar declares no port, since a clash would keep the apiserver's pod from
        # starting. So the target is chosen by container name, and its address is put together.
        - action: keep
          sourceLabels: [__meta_kubernetes_pod_container_name]
          regex: log-exporter
        {{- /* `instance` names the node, so that it outlives a pod of the DaemonSet. */}}
        {{- range $label, $ip := dict "__address__" "pod_ip" "instance" "pod_host_ip" }}
        - action: replace
          sourceLabels: [__meta_kubernetes_{{ $ip }}]
          regex: "([^:]+)"
          targetLabel: {{ $label }}
          replacement: "$1:10470"
        - action: replace
          sourceLabels: [__meta_kubernetes_{{ $ip }}]
          regex: "(.*:.*)"
          targetLabel: {{ $label }}
          replacement: "[$1]:10470"
        {{- end }}
        # Where alerts and dashboards link to. A pod's own address is out of a laptop's reach.
        - action: replace
          sourceLabels: [__scheme__]
          targetLabel: live_page
          replacement: {{ .Values.externalURL | default "$1://localhost:10470" | trimSuffix "/" | quote }}
        # The rules and dashboards select this job name.
        - action: replace
          targetLabel: job
          replacement: apiserver-log-exporter
        {{- with $endpoint.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
