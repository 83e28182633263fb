# A whole configuration for a Prometheus that runs without the operator.
# Copy the entries into your own, and list your control-plane nodes.
rule_files:
  - ../rules/apiserver-log-exporter.rules.yaml
  # - ../rules/optional.rules.yaml

alerting:
  alertmanagers:
    - static_configs:
        - targets:
            - 192.0.2.2:9093

scrape_configs:
  # The rules and dashboards select this job name.
  - job_name: apiserver-log-exporter
    # Each second more delays a page by one, and lets shorter harm page.
    # It must stay below --metrics.new-series-hold, which the manifests set to 35s.
    scrape_interval: 5s
    # Fixed addresses, as discovery through the API finds nothing while the API is down.
    static_configs:
      - targets:
          - 192.0.2.1:10470
