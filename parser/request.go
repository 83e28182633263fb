package parser

import "strings"

// A request's fields come in one of these orders, and clients write the values in capitals:
//
//	to 1.25    URL, USER-AGENT, AUDIT-ID, client, ACCEPT, protocol
//	from 1.26  ACCEPT, AUDIT-ID, client, [from 1.29: api-group ... namespace,] protocol, resource, scope, URL, USER-AGENT, verb
//
// Nothing is escaped, so a client can imitate any field. It cannot remove the
// real ones, though: the first url of the old order is real, the last verb of
// the new order is, and so is its run of protocol, resource, scope and url if
// there is only one.

// readRequest reports whether a trace is a request's, and if so fills in r.
func readRequest(r *Request, root *Item) bool {
	verb := verbOfSpan(root.Name)
	if verb == "" {
		return false
	}
	*r = Request{Verb: verb}
	if rest, ok := strings.CutPrefix(root.Fields, "url:"); ok {
		r.readOldFields(rest)
	} else if !r.readFields(root.Fields) {
		return false
	}
	switch r.Subresource {
	case "log", "exec", "attach", "portforward", "proxy":
		r.Verb = "CONNECT"
	}
	return true
}

func verbOfSpan(name string) string {
	switch name {
	case "Get":
		return "GET"
	case "List":
		return "LIST"
	case "Create":
		return "POST"
	case "Update":
		return "PUT"
	case "Patch":
		return "PATCH"
	case "Delete":
		return "DELETE"
	case "WatchList":
		return "WATCH"
	}
	return ""
}

func (r *Request) readOldFields(fields string) {
	url, rest, _ := strings.Cut(fields, ",user-agent:")
	r.readURL(url)
	agent, _, _ := strings.Cut(rest, ",client:")
	r.UserAgent, r.AuditID, _ = strings.Cut(agent, ",audit-id:")
}

func (r *Request) readFields(fields string) bool {
	var (
		runs, matched  int // complete runs, and keys of the current one
		resource, url  string
		candidate      string
		auditID, agent string
		verb           string
	)
	for rest := fields; rest != ""; {
		whole := rest
		var field string
		field, rest = cutByte(rest, ',')
		switch key, value := cutKey(field); key {
		case "audit-id":
			if runs == 0 {
				auditID = value
			}
		case "protocol":
			matched = 1
		case "resource":
			candidate, matched = value, advance(matched, 1)
		case "scope":
			matched = advance(matched, 2)
		case "url":
			if matched == 3 {
				runs++
				resource = candidate
			}
			if matched == 3 || url == "" {
				url, agent = whole[len("url:"):], ""
			}
			matched = 0
		case "user-agent":
			if agent == "" && url != "" {
				url, agent = url[:len(url)-len(whole)-1], whole
			}
		case "verb":
			verb = whole
		}
	}

	switch value, _ := cutByte(strings.TrimPrefix(verb, "verb:"), ','); value {
	case "GET", "LIST", "POST", "PUT", "PATCH", "APPLY", "DELETE", "WATCH", "CONNECT":
		r.Verb = value
	}
	if runs > 1 {
		r.Resource, r.UserAgent = Ambiguous, Ambiguous
		return true
	}
	if len(agent) > len(verb) && verb != "" {
		agent = agent[:len(agent)-len(verb)-1]
	}
	r.UserAgent, r.AuditID = strings.TrimPrefix(agent, "user-agent:"), auditID
	// The URL says the same as api-group and subresource, in every version, and cannot be imitated from Accept.
	r.readURL(url)
	if resource != "" {
		r.Resource = resource
	}
	return url != ""
}

// cutKey splits "key:value". Keys are short, which makes a loop faster than a search.
func cutKey(field string) (key, value string) {
	for i := range min(len(field), len("user-agent:")) {
		if field[i] == ':' {
			return field[:i], field[i+1:]
		}
	}
	return "", ""
}

// advance counts a key of a run if it comes in its turn, and otherwise ends the run.
func advance(matched, turn int) int {
	if matched == turn {
		return matched + 1
	}
	return 0
}

// readURL reads /api/v1 or /apis/GROUP/VERSION, then [/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func (r *Request) readURL(url string) {
	root, path := cutByte(strings.TrimLeft(url, "/"), '/')
	switch root {
	case "apis":
		r.Group, path = cutByte(path, '/')
	case "api":
	default:
		r.Resource = "unknown"
		return
	}
	_, path = cutByte(path, '/')
	r.Resource, path = cutByte(path, '/')
	r.Name, path = cutByte(path, '/')
	r.Subresource, path = cutByte(path, '/')
	if r.Resource == "namespaces" && r.Subresource != "" && r.Subresource != "status" && r.Subresource != "finalize" {
		r.Namespace, r.Resource = r.Name, r.Subresource
		r.Name, path = cutByte(path, '/')
		r.Subresource, _ = cutByte(path, '/')
	}
	// Only a name can hold a comma. Elsewhere it starts a field that we do not know.
	r.Resource, _ = cutByte(r.Resource, ',')
	r.Subresource, _ = cutByte(r.Subresource, ',')
}
