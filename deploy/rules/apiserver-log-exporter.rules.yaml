# Recording rules and alerts for apiserver-log-exporter. docs/alerts.md is their runbook, and
# optional.rules.yaml has the alerts that are off by default.
#
# - They need the job name apiserver-log-exporter, and a scrape interval of one minute or less.
#   Paging within a minute takes one of 5s, and the route in deploy/alertmanager.
# - One burst keeps increase() positive for a whole window. So where a fault has to last, `for` is
#   longer than the window, and the difference is how long it has to last.
# - The histograms hold only the slow tail: rules count what is over a bound, and take no quantiles.
# - They subtract the bucket from the count before increase(), which extrapolates each series in its
#   own way and would leave a remainder. The subquery's 15s must be below --metrics.new-series-hold.
# - Prometheus 2 may store le="2" where Prometheus 3 stores le="2.0". Whole bounds match both.
# - Sums keep `cluster`, for a Prometheus that holds several. Without that label it has no effect.
# - Where the size of a count matters, `max` comes first, so that two exporters of one log count once.
# - Prometheus 3 leaves out a sample on a window's edge. A second more gives both versions the same.
# - The Helm chart replaces a number that is followed by the comment "threshold".
groups:
  - name: apiserver-log-exporter.incidents
    interval: 5s
    rules:
      # Exporters that share an incident give one series, with the culprit if any of them knows it.
      - record: cause_culprit:apiserverlog_incident_active:max
        expr: |
          max by (cluster, job, cause, culprit) (apiserverlog_incident_active{culprit!=""} == 1)
          or on (cluster, job, cause)
          max by (cluster, job, cause) (apiserverlog_incident_active == 1)

      # 2 if any exporter calls the incident critical or is too old to say, and otherwise 1.
      - record: cause_culprit_node:apiserverlog_incident_severity:max
        expr: |
          max by (cluster, job, cause, culprit, node) (label_replace(
            (apiserverlog_incident_active{severity!="warning"} == 1) * 2 or apiserverlog_incident_active == 1,
            "node", "$1", "incident_node", "(.*)"
          ))

      # This stands in for the alert's `for`, which would begin again, and send a false end, each
      # time that an incident became critical or gained a node or its culprit.
      - record: cause_culprit:apiserverlog_incident_seen_since:timestamp
        expr: |
          min by (cluster, job, cause, culprit) (
            cause_culprit:apiserverlog_incident_seen_since:timestamp and on (cluster, job, cause, culprit) cause_culprit_node:apiserverlog_incident_severity:max
            or on (cluster, job, cause, culprit)
            sgn(cause_culprit_node:apiserverlog_incident_severity:max) * on (cluster, job, cause) group_left () cause_culprit:apiserverlog_incident_seen_since:timestamp{culprit=""}
            or on (cluster, job, cause, culprit)
            sgn(cause_culprit_node:apiserverlog_incident_severity:max) * time()
          )

      # The gauge stays for 20s after the last harm, so the wait must be longer than that.
      # An exporter that knows less than another adds no page of its own, unless it sees worse harm.
      #
      # The link leads to the first of the exporters that see the incident. A target's label
      # live_page gives its URL, where that is not http://INSTANCE.
      - alert: APIServerLogIncident
        expr: |
          cause_culprit_node:apiserverlog_incident_severity:max
          and on (cluster, job, cause, culprit) time() - cause_culprit:apiserverlog_incident_seen_since:timestamp >= 25
          unless cause_culprit_node:apiserverlog_incident_severity:max{node=""} <= on (cluster, job, cause, culprit) group_left ()
            max by (cluster, job, cause, culprit) (cause_culprit_node:apiserverlog_incident_severity:max{node!=""})
          unless cause_culprit_node:apiserverlog_incident_severity:max{culprit=""} <= on (cluster, job, cause) group_left ()
            max by (cluster, job, cause) (cause_culprit_node:apiserverlog_incident_severity:max{culprit!=""})
          unless cause_culprit_node:apiserverlog_incident_severity:max{cause=~"storage_slow|unexplained"} <= on (cluster, job) group_left ()
            max by (cluster, job) (cause_culprit_node:apiserverlog_incident_severity:max{cause=~"etcd_.+|expensive_lists|watch_storm|request_flood"})
        labels:
          severity: '{{ if eq $value 2.0 }}critical{{ else }}warning{{ end }}'
        annotations:
          summary: |-
            {{- $of := printf "{cluster=%q, job=%q, cause=%q, culprit=%q, incident_node=%q}" $labels.cluster $labels.job $labels.cause $labels.culprit $labels.node -}}
            {{- with print "apiserverlog_incident_info" $of | query }}{{ sortByLabel "instance" . | first | label "title" }}
            {{- else }}An incident of {{ $labels.cause }}{{ end }}
            {{- with $labels.culprit }} ({{ . }}){{ end }}
            {{- with $labels.node }} on {{ . }}{{ end }}.
            {{- with print "max(apiserverlog_incident_requests_hit" $of ") > 0" | query }} Requests slow or failed so far: {{ first . | value | printf "%.0f" }}.{{ end }}
          description: |-
            {{- $of := printf "{cluster=%q, job=%q, cause=%q, culprit=%q, incident_node=%q}" $labels.cluster $labels.job $labels.cause $labels.culprit $labels.node -}}
            The cause is {{ $labels.cause }}.
            {{- with $labels.culprit }} The culprit is {{ . }}.{{ end }}
            {{- with print "apiserverlog_incident_active" $of | query }}{{ with (sortByLabel "instance" . | first).Labels }}
            {{- if and .pod (match "//localhost:10470$" .live_page) }} To open its link, first run: kubectl port-forward --namespace {{ .namespace }} pod/{{ .pod }} 10470
            {{- end }}{{ end }}{{ end }}
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/causes.md#{{ $labels.cause }}
          report_url: |-
            {{- $of := printf "{cluster=%q, job=%q, cause=%q, culprit=%q, incident_node=%q}" $labels.cluster $labels.job $labels.cause $labels.culprit $labels.node -}}
            {{- with print "apiserverlog_incident_active" $of | query }}{{ with (sortByLabel "instance" . | first).Labels }}
            {{- or .live_page (print "http://" .instance) }}/
            {{- with printf "apiserverlog_incident_info%s and on (instance) apiserverlog_incident_active{instance=%q}" $of .instance | query }}?incident={{ first . | label "id" | urlquery }}
            {{- end }}{{ end }}{{ end }}

      # Symptoms outlast their cause by up to their window, 20 minutes at most. An alert on one stays
      # quiet while this holds a cause that explains it. A warning never quiets a critical alert.
      - record: cause_culprit:apiserverlog_incident_alerted:last25m
        expr: group by (cluster, cause, culprit, severity) (last_over_time(ALERTS{alertname="APIServerLogIncident", alertstate="firing"}[25m]))

      - record: severity:apiserverlog_storage_incident_alerted:group
        expr: |
          group by (cluster, severity) (ALERTS{alertname="APIServerLogIncident", alertstate="firing",
            cause=~"etcd_.+|storage_slow|expensive_lists|watch_storm|request_flood|write_loop|apiserver_starved"})

      # These two have no `for`, which would outlast the trouble. A count that rose at three
      # evaluations is no single burst, and one that rose lately is not over.
      #
      # They fire beside an incident, where Alertmanager can hold them back. They end with it, or
      # Alertmanager would send them then. That is why they stand in this group, after it.
      - alert: APIServerLogEtcdSlow
        expr: |
          instance:apiserverlog_etcd_txns_over_500ms:increase5m >= 10 # threshold
          and on (cluster, job, instance) (changes(instance_log:apiserverlog_etcd_txns_over_500ms:sum[200s]) >= 3 and changes(instance_log:apiserverlog_etcd_txns_over_500ms:sum[80s]) > 0)
          unless on (cluster) (last_over_time(severity:apiserverlog_storage_incident_alerted:group[2m]) unless on (cluster) severity:apiserverlog_storage_incident_alerted:group)
        labels:
          severity: warning
        annotations:
          summary: Writes to etcd keep taking over 500 ms.
          description: About {{ printf "%.0f" $value }} etcd transactions took over 500 ms in 5 minutes on {{ $labels.instance }}.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdslow

      - alert: APIServerLogEtcdVerySlow
        expr: |
          instance:apiserverlog_etcd_txns_over_2s:increase3m >= 5 # threshold
          and on (cluster, job, instance) (changes(instance_log:apiserverlog_etcd_txns_over_2s:sum[200s]) >= 3 and changes(instance_log:apiserverlog_etcd_txns_over_2s:sum[80s]) > 0)
          unless on (cluster) (last_over_time(severity:apiserverlog_storage_incident_alerted:group{severity!="warning"}[2m]) unless on (cluster) severity:apiserverlog_storage_incident_alerted:group{severity!="warning"})
        labels:
          severity: critical
        annotations:
          summary: Writes to etcd keep taking over 2 seconds.
          description: About {{ printf "%.0f" $value }} etcd transactions took over 2 seconds in 3 minutes on {{ $labels.instance }}.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdveryslow

  - name: apiserver-log-exporter.etcd
    interval: 15s
    rules:
      - record: instance:apiserverlog_etcd_txns_over_500ms:sum
        expr: |
          sum by (cluster, job, instance) (max by (cluster, job, instance, group, resource, result) (
            apiserverlog_etcd_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_txn_duration_seconds_bucket{le="0.5"})
          ))

      - record: instance:apiserverlog_etcd_txns_over_2s:sum
        expr: |
          sum by (cluster, job, instance) (max by (cluster, job, instance, group, resource, result) (
            apiserverlog_etcd_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_txn_duration_seconds_bucket{le=~"2(\\.0)?"})
          ))

      # The apiserver's traces and etcd's own log tell of the same transactions, and either may be
      # missing. So each log is counted apart, and the larger count stands.
      - record: instance_log:apiserverlog_etcd_txns_over_500ms:sum
        expr: |
          instance:apiserverlog_etcd_txns_over_500ms:sum
          or
          label_replace(max by (cluster, job, instance) (
            apiserverlog_etcd_served_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_served_txn_duration_seconds_bucket{le="0.5"})
          ), "log", "etcd", "", "")

      - record: instance_log:apiserverlog_etcd_txns_over_2s:sum
        expr: |
          instance:apiserverlog_etcd_txns_over_2s:sum
          or
          label_replace(max by (cluster, job, instance) (
            apiserverlog_etcd_served_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_served_txn_duration_seconds_bucket{le=~"2(\\.0)?"})
          ), "log", "etcd", "", "")

      - record: instance:apiserverlog_etcd_txns_over_500ms:increase5m
        expr: |
          max without (log) (sum by (cluster, job, instance) (max by (cluster, job, instance, group, resource, result) (increase((
            apiserverlog_etcd_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_txn_duration_seconds_bucket{le="0.5"})
          )[301s:15s])))
          or
          label_replace(max by (cluster, job, instance) (increase((
            apiserverlog_etcd_served_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_served_txn_duration_seconds_bucket{le="0.5"})
          )[301s:15s])), "log", "etcd", "", ""))

      - record: instance:apiserverlog_etcd_txns_over_2s:increase3m
        expr: |
          max without (log) (sum by (cluster, job, instance) (max by (cluster, job, instance, group, resource, result) (increase((
            apiserverlog_etcd_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_txn_duration_seconds_bucket{le=~"2(\\.0)?"})
          )[181s:15s])))
          or
          label_replace(max by (cluster, job, instance) (increase((
            apiserverlog_etcd_served_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_served_txn_duration_seconds_bucket{le=~"2(\\.0)?"})
          )[181s:15s])), "log", "etcd", "", ""))

  # Work for the coming days. deploy/alertmanager sends these to tickets, and pages nobody.
  - name: apiserver-log-exporter.hygiene
    interval: 1m
    rules:
      - record: instance:apiserverlog_etcd_db_size_bytes:max
        expr: max by (cluster, job, instance) (apiserverlog_etcd_db_size_bytes)

      # etcd logs its quota only at its start. Without that line, its default is assumed.
      - record: instance:apiserverlog_etcd_db_free_bytes:min
        expr: |
          (
            max by (cluster, job, instance) (apiserverlog_etcd_db_quota_bytes)
            or instance:apiserverlog_etcd_db_size_bytes:max * 0 + 2 * 1024 ^ 3
          ) - instance:apiserverlog_etcd_db_size_bytes:max > 0

      # One large install is a step, and no trend. So the growth must have come on each of two days,
      # or else have lasted for over an hour and leave less than a day.
      - alert: APIServerLogEtcdFillingUp
        expr: |
          min by (cluster, job) (
            instance:apiserverlog_etcd_db_free_bytes:min < 7 * (instance:apiserverlog_etcd_db_size_bytes:max - instance:apiserverlog_etcd_db_size_bytes:max offset 1d)
            and
            instance:apiserverlog_etcd_db_free_bytes:min < 7 * (instance:apiserverlog_etcd_db_size_bytes:max offset 1d - instance:apiserverlog_etcd_db_size_bytes:max offset 2d)
            or
            instance:apiserverlog_etcd_db_free_bytes:min < 24 * (instance:apiserverlog_etcd_db_size_bytes:max - instance:apiserverlog_etcd_db_size_bytes:max offset 1h)
          )
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: etcd's database will reach its quota within a week.
          description: It has {{ $value | humanize1024 }}B left, and keeps growing. At its quota, etcd refuses writes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdfillingup

      # The cluster's own parts list every API, and are upgraded with it. Where the log no longer
      # holds the apiserver's version, every planned removal counts.
      - record: user_resource:apiserverlog_removed_api_requests:increase1d
        expr: |
          label_replace(
            sum by (cluster, job, user, group, version, resource, removed_release) (increase(apiserverlog_deprecated_api_requests_total{removed_release!="",
              user!~"system:(apiserver|kube-.+|serviceaccount:kube-system:(generic-garbage-collector|namespace-controller|resourcequota-controller))"}[1d])) > 0,
            "minor", "$1", "removed_release", `1\.(\d+)`
          )

      - alert: APIServerLogRemovedAPIInUse
        expr: |
          sum without (minor) (
            user_resource:apiserverlog_removed_api_requests:increase1d
            and on (cluster, minor) count_values by (cluster) ("minor", apiserverlog_apiserver_minor_version + 1)
            or
            user_resource:apiserverlog_removed_api_requests:increase1d
            unless on (cluster) apiserverlog_apiserver_minor_version
          )
        labels:
          severity: info
        annotations:
          summary: A client calls an API that Kubernetes {{ $labels.removed_release }} removes.
          description: In the last day, {{ $labels.user }} called {{ $labels.resource }} in {{ with $labels.group }}{{ . }}/{{ end }}{{ $labels.version }}.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogremovedapiinuse

  - name: apiserver-log-exporter.apiserver
    rules:
      # Longer than the 1000 seconds that a controller waits between retries at most.
      # A cancelled call is the client leaving, not the webhook failing.
      - record: webhook_policy:apiserverlog_webhook_failures:increase20m
        expr: |
          sum by (cluster, job, webhook, policy) (
            max by (cluster, job, instance, webhook, policy, reason) (increase(apiserverlog_webhook_failures_total{reason!="canceled"}[20m]))
          )

      - alert: APIServerLogWebhookKeepsFailingClosed
        expr: |
          webhook_policy:apiserverlog_webhook_failures:increase20m{policy="closed"} > 0 # threshold
          unless on (cluster, webhook) label_replace(cause_culprit:apiserverlog_incident_alerted:last25m{cause="admission_webhook"}, "webhook", "$1", "culprit", "(.+)")
        for: 25m
        labels:
          severity: warning
        annotations:
          summary: A broken admission webhook has been rejecting requests for a while.
          description: Calls to {{ $labels.webhook }} keep failing, and each failure rejects its request.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogwebhookkeepsfailingclosed

      - alert: APIServerLogWebhookFailingOpen
        expr: |
          webhook_policy:apiserverlog_webhook_failures:increase20m{policy="open"} > 0 # threshold
          unless on (cluster, webhook) label_replace(cause_culprit:apiserverlog_incident_alerted:last25m{cause="admission_webhook"}, "webhook", "$1", "culprit", "(.+)")
        for: 25m
        labels:
          severity: warning
        annotations:
          summary: Requests are admitted without a webhook that should see them.
          description: Calls to {{ $labels.webhook }} keep failing, and each request went ahead without it.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogwebhookfailingopen

      # A new cluster misses kube-system and default for its first seconds.
      # One failure can show under each `source`, so the largest counts.
      - alert: APIServerLogNamespaceMissing
        expr: |
          sum by (cluster, job, object_namespace) (
            max by (cluster, job, instance, object_namespace) (increase(apiserverlog_missing_namespace_errors_total[10m]))
          ) > 0 # threshold
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Something keeps writing to a namespace that does not exist.
          description: About {{ printf "%.0f" $value }} requests failed in 10 minutes because the namespace {{ $labels.object_namespace }} was not found.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlognamespacemissing

  # While one of these fires, the silence of the alerts above proves nothing.
  - name: apiserver-log-exporter.coverage
    rules:
      # Where Prometheus does not scrape the apiservers, the past stands in for their number.
      - record: cluster:apiserverlog_expected_exporters:count
        expr: |
          count by (cluster) (group by (cluster, instance) (up{job=~"(kube-)?apiserver|kubernetes-apiservers"}))
          or
          count by (cluster) (group by (cluster, instance) (up{job="apiserver-log-exporter"} offset 1h))

      # What the apiserver's own metrics say should have been traced: requests that it served itself,
      # and writes to etcd, at twice the tracing threshold. `address` is the instance without its port.
      - record: address:apiserverlog_native_calls_over_1s:increase15m
        expr: |
          max by (cluster, address) (label_replace(
            label_replace(
              sum by (cluster, job, instance) (increase((
                apiserver_request_duration_seconds_bucket{job=~"(kube-)?apiserver|kubernetes-apiservers", component="apiserver", resource!="", verb!~"WATCH|CONNECT", subresource!~"log|exec|attach|portforward|proxy", le="+Inf"}
                - ignoring (le)
                max without (le) (apiserver_request_duration_seconds_bucket{job=~"(kube-)?apiserver|kubernetes-apiservers", component="apiserver", resource!="", verb!~"WATCH|CONNECT", subresource!~"log|exec|attach|portforward|proxy", le=~"1(\\.0)?"})
              )[15m:15s])),
              "calls", "requests", "", ""
            )
            or
            sum by (cluster, job, instance) (increase((
              etcd_request_duration_seconds_bucket{job=~"(kube-)?apiserver|kubernetes-apiservers", operation=~"create|update", le="+Inf"}
              - ignoring (le)
              max without (le) (etcd_request_duration_seconds_bucket{job=~"(kube-)?apiserver|kubernetes-apiservers", operation=~"create|update", le=~"1(\\.0)?"})
            )[15m:15s])),
            "address", "$1", "instance", "(.+?)(:[0-9]+)?"
          ))

      # Only for exporters that were watching all through the window above: a backlog is no increase.
      - record: instance:apiserverlog_traces:increase20m
        expr: |
          label_replace(
            sum by (cluster, job, instance) (
              increase(apiserverlog_trace_duration_seconds_count[20m])
              or
              increase(apiserverlog_internal_trace_duration_seconds_count[20m])
            )
            and on (cluster, job, instance) apiserverlog_source_up offset 15m,
            "address", "$1", "instance", "(.+?)(:[0-9]+)?"
          )

      - alert: APIServerLogExporterDown
        expr: max by (cluster, job, instance) (up{job="apiserver-log-exporter"}) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An exporter cannot be scraped.
          description: Nothing is known of the apiserver on {{ $labels.instance }}, and its other alerts cannot fire.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterdown

      # A target that leaves service discovery, as after an upgrade without the patch, is not down.
      - alert: APIServerLogExporterMissing
        expr: |
          (
            cluster:apiserverlog_expected_exporters:count
            unless
            count by (cluster) (group by (cluster, instance) (up{job="apiserver-log-exporter"})) >= cluster:apiserverlog_expected_exporters:count
          )
          or
          sum(absent(up{job="apiserver-log-exporter"}))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An apiserver has no exporter.
          description: Prometheus has fewer instances in the job apiserver-log-exporter than the {{ $value }} it should have.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexportermissing

      # The PodMonitor names a target after its node, so a DaemonSet beside a sidecar shares its instance.
      - alert: APIServerLogExporterDuplicated
        expr: sum by (cluster, job, instance) (up{job="apiserver-log-exporter"}) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An apiserver has more than one exporter.
          description: Prometheus scrapes {{ $value }} exporters as {{ $labels.instance }}, so the dashboards count each event that many times.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterduplicated

      - alert: APIServerLogExporterBlind
        expr: min by (cluster, job, instance) (apiserverlog_source_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An exporter cannot read the apiserver's log.
          description: The exporter on {{ $labels.instance }} has no log to read, so its counters stand still.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterblind

      # The manifests ask for the logs of etcd and the controllers everywhere, and a node that does not run one never had its log.
      - alert: APIServerLogExporterLacksLog
        expr: |
          min by (cluster, job, instance, log) (apiserverlog_log_up) == 0
          unless
          max by (cluster, job, instance, log) (max_over_time(apiserverlog_log_up{log!="audit"}[1d])) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An exporter cannot read one of its logs.
          description: The exporter on {{ $labels.instance }} cannot read the {{ $labels.log }} log, so incidents may go unseen or lack their cause.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterlackslog

      # Unparsed lines alone are normal in a shared journal, and so is silence at -v=0. Together they
      # are not: either no record was ever read, or lines keep coming and records have stopped.
      - alert: APIServerLogExporterReadsNoRecords
        expr: |
          (
            sum by (cluster, job, instance) (apiserverlog_unparsed_lines_total) > 0
            unless on (cluster, job, instance)
            apiserverlog_last_message_timestamp_seconds
          )
          or
          (
            sum by (cluster, job, instance) (max by (cluster, job, instance, reason) (increase(apiserverlog_unparsed_lines_total{reason!="other_program"}[30m]))) >= 100 # threshold
            unless
            sum by (cluster, job, instance) (increase(apiserverlog_messages_total[30m])) > 0
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: What an exporter reads is not an apiserver's log.
          description: The exporter on {{ $labels.instance }} reads lines, but finds no log records in them.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterreadsnorecords

      # The second half serves an exporter whose address is no apiserver's, as on nodes with several
      # networks: it is judged with its whole cluster.
      - alert: APIServerLogTracesMissing
        expr: |
          (
            instance:apiserverlog_traces:increase20m == 0
            and on (cluster, address) address:apiserverlog_native_calls_over_1s:increase15m >= 5 # threshold
          )
          or
          (
            instance:apiserverlog_traces:increase20m == 0
            unless on (cluster, address) address:apiserverlog_native_calls_over_1s:increase15m
            and on (cluster) address:apiserverlog_native_calls_over_1s:increase15m >= 5 # threshold
            unless on (cluster) instance:apiserverlog_traces:increase20m > 0
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The apiserver is slow, but its log holds no traces.
          description: The apiserver's own metrics show calls of over a second, yet {{ $labels.instance }} read no trace. Its latency alerts cannot fire.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogtracesmissing

      - alert: APIServerLogExporterLagging
        expr: |
          max by (cluster, job, instance) (apiserverlog_source_lag_bytes or apiserverlog_log_lag_bytes) > 1048576 # threshold
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An exporter is falling behind the log.
          description: The exporter on {{ $labels.instance }} has {{ $value | humanize1024 }}B left to read, so its numbers are late.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterlagging

      # Each edit of the apiserver's manifest counts one `lost`. `open` and `read` count only when a
      # problem starts, and lose nothing by themselves: one that lasts is ExporterBlind's.
      - alert: APIServerLogExporterLosingLines
        expr: |
          sum by (cluster, job, instance, reason) (increase(apiserverlog_source_errors_total{reason=~"lost|truncated"}[10m])) > 0 # threshold
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: An exporter keeps missing parts of the log.
          description: The exporter on {{ $labels.instance }} has kept finding files {{ $labels.reason }} for over 20 minutes, so its counts may be low.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporterlosinglines

      - alert: APIServerLogExporterOverflowing
        expr: sum by (cluster, job, instance, family) (increase(apiserverlog_series_overflow_total[30m])) > 0
        labels:
          severity: info
        annotations:
          summary: A metric family is full, and new names are counted as (other).
          description: On {{ $labels.instance }}, {{ $labels.family }} has reached --metrics.max-series.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexporteroverflowing

      - alert: APIServerLogExporterCannotSave
        expr: sum by (cluster, job, instance) (increase(apiserverlog_state_save_errors_total[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An exporter cannot write its state file.
          description: The exporter on {{ $labels.instance }} still counts, but its next restart may count old events again.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogexportercannotsave
