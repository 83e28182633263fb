# A whole configuration for a Prometheus that runs without the operator.
# Copy the two entries into your own, and list your control-plane nodes.
rule_files:
  - ../rules/apiserver-log-exporter.rules.yaml

scrape_configs:
  # The rules and dashboards select this job name.
  - job_name: apiserver-log-exporter
    # Must stay below --metrics.new-series-hold, which the manifests set to 35s.
    scrape_interval: 15s
    # Fixed addresses, as discovery through the API finds nothing while the API is down.
    static_configs:
      - targets:
          - 192.0.2.1:10470
