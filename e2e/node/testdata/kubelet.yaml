apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock

# Rotate and restart within seconds.
containerLogMaxSize: 64Ki
containerLogMaxFiles: 50
containerLogMonitorInterval: 3s
fileCheckFrequency: 2s
syncFrequency: 5s
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 2s}

# The sandbox's own address, where the chart's test runs CoreDNS.
clusterDNS: [192.0.2.1]
clusterDomain: cluster.local

# For kubectl exec. Only the sandbox can reach it.
authentication: {webhook: {enabled: false}, x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}
authorization: {mode: AlwaysAllow}

# Leave the machine alone.
healthzPort: 0
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
oomScoreAdj: 0
failSwapOn: false
protectKernelDefaults: true
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
