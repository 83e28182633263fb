{{/* A release's name may have dots and begin with a digit, and a Service's may not. */}}
{{- define "apiserver-log-exporter.service" -}}
{{ regexReplaceAll "^[0-9]" (replace "." "-" .Release.Name) "x$0" }}
{{- end }}
