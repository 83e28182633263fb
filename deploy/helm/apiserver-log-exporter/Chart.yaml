apiVersion: v2
name: apiserver-log-exporter
description: Prometheus metrics, alerts and dashboards from kube-apiserver's log
type: application
version: 0.1.0
home: https://github.com/apiserverlogexporter/apiserver-log-exporter
