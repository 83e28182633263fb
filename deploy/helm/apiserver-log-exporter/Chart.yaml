apiVersion: v2
name: apiserver-log-exporter
description: Prometheus metrics, alerts and dashboards from the logs of kube-apiserver and etcd
type: application
# The release workflow sets both from the tag.
version: 0.3.0
appVersion: 0.3.0
home: https://github.com/apiserverlogexporter/apiserver-log-exporter
