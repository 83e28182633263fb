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
      annotations:
        kubectl.kubernetes.io/default-container: log-exporter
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
      {{- if ne (toString $values.prepareStateDir) "false" }}
      initContainers:
        # The kubelet makes a missing hostPath for root alone, and fsGroup does not reach it.
        - name: prepare-state-dir
          image: {{ include "apiserver-log-exporter.image" . }}
          imagePullPolicy: {{ $values.imagePullPolicy }}
          args: [prepare-state-dir, /state]
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            {{- omit ($values.securityContext | default dict) "runAsNonRoot" "runAsUser" | merge (dict "runAsUser" 0) | toYaml | nindent 12 }}
          volumeMounts:
            - name: state
              mountPath: /state
      {{- end }}
      containers:
        - name: log-exporter
          image: {{ include "apiserver-log-exporter.image" . }}
          imagePullPolicy: {{ $values.imagePullPolicy }}
          args:
            - serve
            - --metrics.new-series-hold={{ $values.newSeriesHold }}
            {{- if $values.webConfigSecret }}
            - --web.config.file=/etc/apiserver-log-exporter/web.yaml
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # Files are named here, where `kubectl exec ... check` sees them too.
            - name: APISERVER_LOG_EXPORTER_STATE_FILE
              value: /var/lib/apiserver-log-exporter/state
            - name: APISERVER_LOG_EXPORTER_STATE_FALLBACK_FILE
              value: /run/apiserver-log-exporter/state
            - name: APISERVER_LOG_EXPORTER_SOURCE_ETCD_PATH
              value: /var/log/pods/kube-system_etcd-*/etcd/*.log
            - name: APISERVER_LOG_EXPORTER_SOURCE_CONTROLLER_MANAGER_PATH
              value: /var/log/pods/kube-system_kube-controller-manager-*/kube-controller-manager/*.log
            - name: APISERVER_LOG_EXPORTER_SOURCE_SCHEDULER_PATH
              value: /var/log/pods/kube-system_kube-scheduler-*/kube-scheduler/*.log
            {{- with $values.auditLog }}
            - name: APISERVER_LOG_EXPORTER_SOURCE_AUDIT_PATH
              value: {{ printf "/var/log/audit/%s" (base .) | quote }}
            {{- end }}
            - name: APISERVER_LOG_EXPORTER_CLUSTER_NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- if ne (toString $values.peers) "false" }}
            - name: APISERVER_LOG_EXPORTER_CLUSTER_PEER
              value: {{ include "apiserver-log-exporter.service" . }}-peers.{{ .Release.Namespace }}.svc:10470
            {{- end }}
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
            - name: pod-state
              mountPath: /run/apiserver-log-exporter
            {{- if $values.auditLog }}
            - name: audit-log
              mountPath: /var/log/audit
              readOnly: true
            {{- end }}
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
        - name: pod-state
          emptyDir: {}
        {{- with $values.auditLog }}
        - name: audit-log
          hostPath:
            # The directory, as rotation replaces the file.
            path: {{ dir . | quote }}
            type: DirectoryOrCreate
        {{- end }}
        {{- with $values.webConfigSecret }}
        - name: web-config
          secret:
            secretName: {{ . }}
        {{- end }}
{{- end }}
