{{- if and .Values.daemonSet.enabled (.Values.networkPolicy).enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "apiserver-log-exporter.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 10470}]
      from:
        - podSelector:
            matchLabels:
              {{- include "apiserver-log-exporter.selectorLabels" . | nindent 14 }}
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              app.kubernetes.io/name: prometheus
        {{- end }}
  egress:
    - ports: [{port: 10470}]
      to:
        - podSelector:
            matchLabels:
              {{- include "apiserver-log-exporter.selectorLabels" . | nindent 14 }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
