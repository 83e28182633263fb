{{- if (.Values.ingress).enabled }}
{{- $url := urlParse (.Values.externalURL | default "") }}
{{- if or (not $url.hostname) (trimAll "/" $url.path) (not .Values.daemonSet.enabled) }}
  {{- fail "ingress.enabled needs daemonSet.enabled, and an externalURL without a path, such as https://apiserver-logs.example.com" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ quote $url.hostname }}]
      secretName: {{ . }}
  {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "apiserver-log-exporter.service" . }}
                port:
                  name: web
{{- end }}
