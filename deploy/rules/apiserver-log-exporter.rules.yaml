# Recording rules and alerts for apiserver-log-exporter. docs/alerts.md is their runbook.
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
      # Apiservers that share an incident give one series, with the culprit if any of them knows it.
      - record: cause_culprit:apiserverlog_incident_active:max
        expr: |
          max by (cluster, job, cause, culprit) (apiserverlog_incident_active{culprit!=""} == 1)
          or on (cluster, job, cause)
          max by (cluster, job, cause) (apiserverlog_incident_active == 1)

      # The gauge stays for 20s after the last harm, so `for` must be longer than that.
      # An apiserver that only feels what another one can explain adds no page of its own.
      #
      # The link leads to the first of the exporters that see the incident. A target's label
      # live_page gives its URL, where that is not http://INSTANCE.
      - alert: APIServerLogIncident
        expr: |
          cause_culprit:apiserverlog_incident_active:max
          unless
          (
            cause_culprit:apiserverlog_incident_active:max{cause=~"storage_slow|unexplained"}
            and on (cluster, job)
            cause_culprit:apiserverlog_incident_active:max{cause=~"etcd_.+|expensive_lists|request_flood"}
          )
        for: 25s
        labels:
          severity: critical
        annotations:
          summary: The Kubernetes API has an incident.
          description: >-
            The cause is {{ $labels.cause }}.
            {{ with $labels.culprit }}The culprit is {{ . }}.{{ else }}The logs show no culprit.{{ end }}
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/causes.md#{{ $labels.cause }}
          report_url: >-
            {{ with printf "apiserverlog_incident_active{cluster=%q, job=%q, cause=%q, culprit=%q}" $labels.cluster $labels.job $labels.cause $labels.culprit | query -}}
            {{ with sortByLabel "instance" . | first }}{{ or .Labels.live_page (print "http://" .Labels.instance) }}{{ end -}}
            /?since={{ query "time() - 600" | first | value | printf "%.0f" -}}
            &until={{ query "time() + 600" | first | value | printf "%.0f" }}{{ end }}

      # For Alertmanager's inhibit rules, not for people. Symptoms outlast their cause by up to their
      # window, 20 minutes at most, and would be sent the moment that the incident resolved.
      - alert: APIServerLogRecentIncident
        expr: |
          group by (cluster, job, cause, culprit) (last_over_time(ALERTS{alertname="APIServerLogIncident", alertstate="firing"}[25m]))
        labels:
          severity: none
          # An inhibit rule compares labels of one name.
          webhook: '{{ if eq $labels.cause "admission_webhook" }}{{ $labels.culprit }}{{ end }}'
        annotations:
          summary: Silences the symptoms of an incident that has paged. Route it to nobody.
          description: An incident of {{ $labels.cause }} paged in the last 25 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogrecentincident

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

      - record: instance:apiserverlog_etcd_txns_over_500ms:increase5m
        expr: |
          sum by (cluster, job, instance) (max by (cluster, job, instance, group, resource, result) (increase((
            apiserverlog_etcd_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_txn_duration_seconds_bucket{le="0.5"})
          )[301s:15s])))

      - record: instance:apiserverlog_etcd_txns_over_2s:increase3m
        expr: |
          sum by (cluster, job, instance) (max by (cluster, job, instance, group, resource, result) (increase((
            apiserverlog_etcd_txn_duration_seconds_count
            -
            max without (le) (apiserverlog_etcd_txn_duration_seconds_bucket{le=~"2(\\.0)?"})
          )[181s:15s])))

      # A stall is counted when it ends, so a long one can put more into a window than fits.
      - record: instance:apiserverlog_storage_stall_seconds:rate5m
        expr: clamp_max(max by (cluster, job, instance) (rate(apiserverlog_storage_stall_seconds_total[5m])), 1)

      - record: instance_kind:apiserverlog_errors:increase3m
        expr: max by (cluster, job, instance, kind) (increase(apiserverlog_errors_total[3m]))

      # Node leases and apiserver identities are not elections.
      - record: lease:apiserverlog_election_requests_over_3s:increase10m
        expr: |
          sum by (cluster, job, lease) (max by (cluster, job, instance, lease) (increase((
            apiserverlog_lease_request_duration_seconds_count{lease!="kube-node-lease/*", lease!="kube-system/apiserver-*"}
            -
            max without (le) (apiserverlog_lease_request_duration_seconds_bucket{le=~"3(\\.0)?"})
          )[10m:15s])))

      # These two have no `for`, which would outlast the trouble. A count that rose at three
      # evaluations is no single burst, and one that rose lately is not over.
      - alert: APIServerLogEtcdSlow
        expr: |
          instance:apiserverlog_etcd_txns_over_500ms:increase5m >= 10 # threshold
          and changes(instance:apiserverlog_etcd_txns_over_500ms:sum[200s]) >= 3
          and changes(instance:apiserverlog_etcd_txns_over_500ms:sum[80s]) > 0
        labels:
          severity: warning
        annotations:
          summary: Writes to etcd keep taking over 500 ms.
          description: About {{ printf "%.0f" $value }} etcd transactions took over 500 ms in 5 minutes on {{ $labels.instance }}.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdslow

      - alert: APIServerLogEtcdVerySlow
        expr: |
          instance:apiserverlog_etcd_txns_over_2s:increase3m >= 5 # threshold
          and changes(instance:apiserverlog_etcd_txns_over_2s:sum[200s]) >= 3
          and changes(instance:apiserverlog_etcd_txns_over_2s:sum[80s]) > 0
        labels:
          severity: critical
        annotations:
          summary: Writes to etcd keep taking over 2 seconds.
          description: About {{ printf "%.0f" $value }} etcd transactions took over 2 seconds in 3 minutes on {{ $labels.instance }}.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdveryslow

      - alert: APIServerLogStorageStalls
        expr: |
          instance:apiserverlog_storage_stall_seconds:rate5m > 0.1 # threshold
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Storage keeps requests waiting over a tenth of the time.
          description: Storage was stalled for {{ $value | humanizePercentage }} of the last 5 minutes on {{ $labels.instance }}.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogstoragestalls

      - alert: APIServerLogEtcdErrors
        expr: |
          sum by (cluster, job, instance, kind) (increase(apiserverlog_errors_total{kind=~"etcd_.+", kind!="etcd_no_space"}[5m])) > 0 # threshold
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Calls to etcd keep failing.
          description: The apiserver on {{ $labels.instance }} has logged {{ $labels.kind }} errors for over 10 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcderrors

      # Neither half pages alone: dials fail while one member of three is down, and a client can
      # cause timeouts with a short deadline of its own. A call that finds no connection counts as
      # etcd_unavailable, not etcd_timeout, so only its request shows that time ran out.
      #
      # A liveness probe ends that within two minutes: the apiserver is killed, and each start dies
      # before it serves, with no request to time out. The second arm takes over from there. Its
      # windows span the kubelet's five minutes of back-off, and it ends when a start succeeds.
      - alert: APIServerLogEtcdUnreachable
        expr: |
          (
            sum without (kind) (instance_kind:apiserverlog_errors:increase3m{kind=~"etcd_timeout|request_timeout"}) >= 5 # threshold
            and
            sum without (kind) (instance_kind:apiserverlog_errors:increase3m{kind="etcd_unavailable"}) > 0
          )
          or
          (
            max by (cluster, job, instance) (increase(apiserverlog_lifecycle_events_total{event="started"}[15m])) >= 2
            and
            max by (cluster, job, instance) (increase(apiserverlog_lifecycle_events_total{event="started"}[10m])) > 0
            and
            max by (cluster, job, instance) (increase(apiserverlog_errors_total{kind="etcd_unavailable"}[10m])) > 0
            unless
            max by (cluster, job, instance) (increase(apiserverlog_lifecycle_events_total{event="serving"}[10m])) > 0
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The apiserver cannot reach etcd.
          description: On {{ $labels.instance }}, connections to etcd fail, and requests time out or the apiserver cannot start.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdunreachable

      # No `for`: etcd refuses writes until someone disarms its alarm.
      - alert: APIServerLogEtcdOutOfSpace
        expr: |
          sum by (cluster, job) (max by (cluster, job, instance) (increase(apiserverlog_errors_total{kind="etcd_no_space"}[5m]))) > 0 # threshold
        labels:
          severity: critical
        annotations:
          summary: etcd is over its quota and refuses writes.
          description: About {{ printf "%.0f" $value }} writes failed with "database space exceeded" in 5 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogetcdoutofspace

      # No `for`: one such request is a near miss, and the next may cost the election.
      - alert: APIServerLogLeaseNearDeadline
        expr: |
          lease:apiserverlog_election_requests_over_3s:increase10m >= 1 # threshold
        labels:
          severity: warning
        annotations:
          summary: A leader election came close to its renewal deadline.
          description: A request on the lease {{ $labels.lease }} took over 3 seconds in the last 10 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogleaseneardeadline

  # A webhook or a namespace is the same behind every apiserver, so these sum over instances.
  - name: apiserver-log-exporter.apiserver
    rules:
      # A cancelled call is the client leaving, not the webhook failing.
      - record: webhook_policy:apiserverlog_webhook_failures:increase3m
        expr: |
          sum by (cluster, job, webhook, policy) (
            max by (cluster, job, instance, webhook, policy, reason) (increase(apiserverlog_webhook_failures_total{reason!="canceled"}[3m]))
          )

      # Longer than the 1000 seconds that a controller waits between retries at most.
      - record: webhook_policy:apiserverlog_webhook_failures:increase20m
        expr: |
          sum by (cluster, job, webhook, policy) (
            max by (cluster, job, instance, webhook, policy, reason) (increase(apiserverlog_webhook_failures_total{reason!="canceled"}[20m]))
          )

      - alert: APIServerLogWebhookFailingClosed
        expr: |
          webhook_policy:apiserverlog_webhook_failures:increase3m{policy="closed"} >= 3 # threshold
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A broken admission webhook is rejecting requests.
          description: About {{ printf "%.0f" $value }} requests were rejected in 3 minutes because calls to {{ $labels.webhook }} failed.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogwebhookfailingclosed

      - alert: APIServerLogWebhookKeepsFailingClosed
        expr: |
          webhook_policy:apiserverlog_webhook_failures:increase20m{policy="closed"} > 0 # threshold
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

      - alert: APIServerLogRestarted
        expr: sum by (cluster, job, instance) (increase(apiserverlog_lifecycle_events_total{event="started"}[15m])) > 0
        labels:
          severity: info
        annotations:
          summary: An apiserver restarted.
          description: The apiserver on {{ $labels.instance }} started in the last 15 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogrestarted

      # changes() is exact, where increase() could stretch two planned restarts into three.
      - alert: APIServerLogRestartingOften
        expr: |
          max by (cluster, job, instance) (changes(apiserverlog_apiserver_start_time_seconds[30m])) >= 3 # threshold
        labels:
          severity: warning
        annotations:
          summary: An apiserver keeps restarting.
          description: The apiserver on {{ $labels.instance }} restarted at least {{ $value }} times in 30 minutes.
          runbook_url: https://github.com/apiserverlogexporter/apiserver-log-exporter/blob/main/docs/alerts.md#apiserverlogrestartingoften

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
