module github.com/apiserverlogexporter/apiserver-log-exporter/e2e

go 1.26.0

require (
	go.yaml.in/yaml/v3 v3.0.6
	golang.org/x/sys v0.51.0
)
