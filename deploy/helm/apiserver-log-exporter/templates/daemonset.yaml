{{- if .Values.daemonSet.enabled }}
{{- $values := .Values.daemonSet }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "apiserver-log-exporter.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "apiserver-log-exporter.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "apiserver-log-exporter.selectorLabels" . | nindent 8 }}
        apiserver-log-exporter/scrape: "true"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: {{ $values.nodeLabel }}
                    operator: Exists
      {{- with $values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- with $values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: log-exporter
          image: {{ required "set daemonSet.image, or daemonSet.enabled=false" $values.image | quote }}
          imagePullPolicy: {{ $values.imagePullPolicy }}
          args:
            - serve
            - --state.file=/var/lib/apiserver-log-exporter/state
            - --metrics.new-series-hold={{ $values.newSeriesHold }}
            {{- if $values.webConfigSecret }}
            - --web.config.file=/etc/apiserver-log-exporter/web.yaml
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: GOMEMLIMIT
              value: {{ quote $values.goMemLimit }}
          ports:
            - name: metrics
              containerPort: 10470
          # TCP, because TLS and basic auth cover the health paths too.
          readinessProbe:
            tcpSocket:
              port: metrics
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            {{- toYaml $values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
            - name: state
              mountPath: /var/lib/apiserver-log-exporter
            {{- if $values.webConfigSecret }}
            - name: web-config
              mountPath: /etc/apiserver-log-exporter
              readOnly: true
            {{- end }}
      volumes:
        - name: pod-logs
          hostPath:
            path: {{ $values.podLogsDir }}
            type: Directory
        - name: state
          hostPath:
            path: {{ $values.stateDir }}
            type: DirectoryOrCreate
        {{- with $values.webConfigSecret }}
        - name: web-config
          secret:
            secretName: {{ . }}
        {{- end }}
{{- end }}
