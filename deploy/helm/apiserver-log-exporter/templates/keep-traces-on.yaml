{{- /* A pod of its own, so that the one that reads logs and listens on a port holds no token. */}}
{{- if (.Values.keepTracesOn).enabled }}
{{- $values := .Values.daemonSet }}
{{- $name := printf "%s-traces" .Release.Name }}
{{- $clusterWideName := printf "%s:%s" .Release.Namespace $name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterWideName }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/debug/flags/v]
    verbs: [put]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterWideName }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $clusterWideName }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: &pod
      app.kubernetes.io/name: {{ .Chart.Name }}-traces
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels: *pod
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: {{ $values.nodeLabel }}
                    operator: Exists
      tolerations: {{ toJson $values.tolerations }}
      priorityClassName: {{ $values.priorityClassName | default "" | quote }}
      imagePullSecrets: {{ toJson $values.imagePullSecrets }}
      containers:
        - name: keep-traces-on
          image: {{ include "apiserver-log-exporter.image" . }}
          imagePullPolicy: {{ $values.imagePullPolicy }}
          args: [keep-traces-on, --apiserver.host=$(HOST_IP), --apiserver.port={{ .Values.keepTracesOn.apiserverPort | default 6443 }}]
          env:
            - name: HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext:
            {{- toYaml $values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
