{{/* The rule files, with the changes in prometheusRule.alerts and prometheusRule.alertLabels. */}}
{{- define "apiserver-log-exporter.rules" -}}
{{- $changes := .Values.prometheusRule.alerts | default dict }}
{{- $labels := merge (dict) (.Values.prometheusRule.alertLabels | default dict) (dict "namespace" .Release.Namespace) }}
{{- /* Values written for an earlier release may name an alert that is gone. */}}
{{- $unknown := without (keys $changes) "APIServerLogRecentIncident" }}
{{- $groups := list }}
{{- range $file := list "files/rules.yaml" "files/optional.rules.yaml" }}
{{- range $group := ($.Files.Get $file | fromYaml).groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- $enabled := true }}
    {{- if $rule.alert }}
      {{- $unknown = without $unknown $rule.alert }}
      {{- $change := index $changes $rule.alert | default dict }}
      {{- $enabled = dig "enabled" (or (eq $file "files/rules.yaml") (hasKey $changes $rule.alert)) $change }}
      {{- include "apiserver-log-exporter.changeAlert" (dict "rule" $rule "change" $change "labels" $labels) }}
    {{- end }}
    {{- if $enabled }}
      {{- $rules = append $rules $rule }}
    {{- end }}
  {{- end }}
  {{- $groups = append $groups (set $group "rules" $rules) }}
{{- end }}
{{- end }}
{{- with $unknown }}
  {{- fail (printf "prometheusRule.alerts: there is no alert %s" (join ", " .)) }}
{{- end }}
{{- toYaml (dict "groups" $groups) }}
{{- end }}

{{/* Changes .rule in place, and prints nothing. */}}
{{- define "apiserver-log-exporter.changeAlert" -}}
{{- $rule := .rule }}
{{- $where := printf "prometheusRule.alerts.%s" $rule.alert }}
{{- with omit .change "enabled" "threshold" "for" "labels" }}
  {{- fail (printf "%s: %s is not one of enabled, threshold, for and labels" $where (keys . | first)) }}
{{- end }}
{{- if hasKey .change "threshold" }}
  {{- $marked := "[0-9.]+ # threshold" }}
  {{- $threshold := toString .change.threshold }}
  {{- if not (regexMatch $marked $rule.expr) }}
    {{- fail (printf "%s: this alert has no threshold" $where) }}
  {{- else if not (regexMatch "^[0-9]*[.]?[0-9]+(e[+-]?[0-9]+)?$" $threshold) }}
    {{- fail (printf "%s: the threshold %q is not a number" $where $threshold) }}
  {{- end }}
  {{- $_ := set $rule "expr" (regexReplaceAllLiteral $marked $rule.expr $threshold) }}
{{- end }}
{{- if hasKey .change "for" }}
  {{- $_ := set $rule "for" (toString .change.for) }}
{{- end }}
{{- range $labels := list .labels .change.labels }}
  {{- range $name, $value := $labels }}
    {{- $_ := set $rule.labels $name (toString $value) }}
  {{- end }}
{{- end }}
{{- end }}
