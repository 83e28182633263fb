# The exporter as a static pod of its own, which leaves the apiserver's pod alone.
# The steps are in docs/install.md.
apiVersion: v1
kind: Pod
metadata:
  name: apiserver-log-exporter
  namespace: kube-system
  labels:
    app.kubernetes.io/name: apiserver-log-exporter
    # What the chart's PodMonitor selects.
    apiserver-log-exporter/scrape: "true"
spec:
  # The pod network may be down just when the apiserver is.
  hostNetwork: true
  automountServiceAccountToken: false
  containers:
    - name: log-exporter
      # Built by `make image`. To use another image, change this line.
      image: localhost/apiserver-log-exporter:dev
      imagePullPolicy: IfNotPresent
      args:
        - serve
        # The brackets suit IPv4 and IPv6 alike.
        - --web.listen-address=[$(NODE_IP)]:10470
        - --state.file=/var/lib/apiserver-log-exporter/state
        # Two scrapes even at an interval of 15s.
        - --metrics.new-series-hold=35s
      env:
        - name: NODE_IP
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
        # Variables, so that `kubectl exec ... check` sees them too. Where etcd is external its path matches
        # nothing, which is no error.
        - name: APISERVER_LOG_EXPORTER_SOURCE_ETCD_PATH
          value: /var/log/pods/kube-system_etcd-*/etcd/*.log
        - name: APISERVER_LOG_EXPORTER_SOURCE_CONTROLLER_MANAGER_PATH
          value: /var/log/pods/kube-system_kube-controller-manager-*/kube-controller-manager/*.log
        - name: APISERVER_LOG_EXPORTER_SOURCE_SCHEDULER_PATH
          value: /var/log/pods/kube-system_kube-scheduler-*/kube-scheduler/*.log
        - name: APISERVER_LOG_EXPORTER_CLUSTER_NODE
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        # All control-plane nodes, this one too, such as "192.0.2.1:10470,192.0.2.2:10470,192.0.2.3:10470".
        - name: APISERVER_LOG_EXPORTER_CLUSTER_PEER
          value: ""
        - name: GOMEMLIMIT
          value: 200MiB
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
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - name: log-exporter-pod-logs
          mountPath: /var/log/pods
          readOnly: true
        - name: log-exporter-state
          mountPath: /var/lib/apiserver-log-exporter
  volumes:
    - name: log-exporter-pod-logs
      hostPath:
        # The apiserver's own directory gets a new name whenever its manifest changes.
        path: /var/log/pods
        type: DirectoryOrCreate
    - name: log-exporter-state
      hostPath:
        # Must belong to uid 65534; fsGroup does not reach a hostPath.
        path: /var/lib/apiserver-log-exporter
        type: DirectoryOrCreate
