# A kubeadm patch that adds the exporter to the kube-apiserver pod. kubeadm reads the target and
# the patch type from this file's name. The steps are in docs/install.md.
#
# Whatever stops this pod stops the apiserver, so do not add:
#   - a ConfigMap, Secret or ServiceAccount: the kubelet refuses a static pod that names one;
#   - an init container: the apiserver would wait for it;
#   - a probe: it would decide whether the apiserver's pod is Ready;
#   - `ports`: on the host network the kubelet refuses a pod whose port another pod has declared.
metadata:
  labels:
    # What the chart's PodMonitor selects.
    apiserver-log-exporter/scrape: "true"
spec:
  containers:
    # Named first so that it stays first: kubeadm reads the cluster's version from containers[0].
    - name: kube-apiserver
      # From Kubernetes 1.31 traces need verbosity 2. `args` follow kubeadm's flags, whereas a
      # `command` would replace them all. --vmodule would stop an apiserver that logs JSON.
      args: [--v=2]
    - name: log-exporter
      # Built by `make image`. To use another image, change this line.
      image: localhost/apiserver-log-exporter:dev
      # The kubelet starts a pod's containers in turn, so a hanging pull would delay a restart of
      # the apiserver. Put the image on the node first.
      imagePullPolicy: Never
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
  # DirectoryOrCreate, as a missing Directory would keep the whole pod from starting.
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
