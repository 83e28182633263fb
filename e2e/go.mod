module github.com/apiserverlogexporter/apiserver-log-exporter/e2e

go 1.26.0
