{{- if .Values.daemonSet.enabled }}
# Any exporter gives the whole cluster's answer.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "apiserver-log-exporter.service" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
spec:
  # The tables of a page are its own node's, so a reader should stay with one.
  sessionAffinity: ClientIP
  selector:
    {{- include "apiserver-log-exporter.selectorLabels" . | nindent 4 }}
  ports:
    - name: web
      port: 10470
      targetPort: metrics
---
# Its name stands for every exporter's address. They remember those while DNS is down.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "apiserver-log-exporter.service" . }}-peers
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A node that is lost must stay listed, or the others would not miss it.
  publishNotReadyAddresses: true
  selector:
    {{- include "apiserver-log-exporter.selectorLabels" . | nindent 4 }}
  ports:
    - name: web
      port: 10470
      targetPort: metrics
{{- end }}
