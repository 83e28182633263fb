{{- define "apiserver-log-exporter.image" -}}
{{ .Values.daemonSet.image | default (printf "ghcr.io/apiserverlogexporter/apiserver-log-exporter:%s" .Chart.AppVersion) | quote }}
{{- end }}
