package main

import "fmt"

// oneIncident are the labels that tell incidents apart. Every exporter of a cluster has each of them, at times under another ID.
const oneIncident = "cause, culprit, incident_node"

// openIncidents has a row for each incident, as told by the exporter that sees it worst. The value is the requests that it hit.
func openIncidents() string {
	worst := fmt.Sprintf("topk by (cluster, %s) (1, (%s == 1) * 2 or %s == 1)", oneIncident,
		series("incident_active", `severity="critical"`), series("incident_active"))
	titled := fmt.Sprintf("%[1]s * ignoring (severity, id, title) group_left (id, title) topk without (id, title) (1, %[2]s) or on (cluster, %[3]s) %[1]s",
		worst, series("incident_info"), oneIncident)
	// As in the alert, a target without the label live_page is reached at its instance.
	linked := fmt.Sprintf(`label_join(%s, "link", "/?incident=", "live_page", "id")`, titled)
	linked = fmt.Sprintf(`label_replace(label_join(%s, "direct", "", "instance", "link"), "link", "http://$1", "direct", "([^/]*/[?].*)")`, linked)
	// An older exporter does not count the requests, which must not read as none.
	hit := by("max", oneIncident, series("incident_requests_hit")) + " or " + by("max", oneIncident, series("incident_active")) + " * NaN"
	return fmt.Sprintf("%s * on (cluster, %s) group_left () (%s)", by("group", oneIncident+", severity, title, link", linked), oneIncident, hit)
}
