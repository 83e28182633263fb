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
	url, rest := cutURL(fields)
	r.readURL(url)
	agent, _, _ := strings.Cut(rest, ",client:")
	r.UserAgent, r.AuditID, _ = strings.Cut(agent, ",audit-id:")
}

func (r *Request) readFields(fields string) bool {
	// Fields that we do not know may follow the verb.
	verb := lastField(fields, ",verb:")
	if verb >= 0 {
		switch value, _ := cutByte(fields[verb+len(",verb:"):], ','); value {
		case "GET", "LIST", "POST", "PUT", "PATCH", "APPLY", "DELETE", "WATCH", "CONNECT":
			r.Verb = value
		}
	}

	before, resource, url := findRun(fields)
	if _, _, second := findRun(url); second != "" {
		r.Resource, r.UserAgent = Ambiguous, Ambiguous
		return true
	}
	if url == "" {
		// No client can bring this about, so it is a later version's order.
		if before, url, _ = strings.Cut(fields, ",url:"); url == "" {
			return false
		}
	}
	if verb > len(fields)-len(url) {
		url = url[:len(url)-(len(fields)-verb)]
	}
	url, r.UserAgent = cutURL(url)
	r.AuditID, _ = cutByte(afterKey(before, ",audit-id:"), ',')
	// The URL says the same as api-group and subresource, in every version, and cannot be imitated from Accept.
	if r.readURL(url); resource != "" {
		r.Resource = resource
	}
	return true
}

// findRun finds the first run of protocol, resource, scope and url, and returns
// the text before it and everything from the URL on. Unknown fields may lie within it.
func findRun(fields string) (before, resource, url string) {
	const start = ",protocol:HTTP/"
	for from := 0; ; {
		// The capital is the rarest byte to search for.
		next := strings.IndexByte(fields[from:], 'H')
		if next < 0 {
			return "", "", ""
		}
		from += next + 1
		at := from - len(",protocol:H")
		if at < 0 || at+len(start) > len(fields) || fields[at:at+len(start)] != start {
			continue
		}
		resource, scoped := "", false
		for _, rest := cutByte(fields[at+len(start):], ','); rest != ""; {
			if scoped && strings.HasPrefix(rest, "url:") {
				return fields[:at], resource, rest[len("url:"):]
			}
			var field string
			field, rest = cutByte(rest, ',')
			key := field[:min(len(field), len("resource:"))]
			if key == "protocol:" {
				break
			} else if key == "resource:" {
				resource = field[len(key):]
			}
			scoped = scoped || resource != "" && strings.HasPrefix(field, "scope:")
		}
	}
}

// cutURL splits a URL from the User-Agent after it. A comma ends the URL: only
// an object's name can hold one, and what follows it may be a field that we do not know.
func cutURL(fields string) (url, agent string) {
	end := strings.IndexByte(fields, ',')
	if end < 0 {
		return fields, ""
	}
	return fields[:end], afterKey(fields[end:], ",user-agent:")
}

// afterKey returns what follows the first key, which starts with its comma.
func afterKey(fields, key string) string {
	for {
		comma := indexNear(fields, ',')
		if comma < 0 || len(fields)-comma < len(key) {
			return ""
		}
		if fields = fields[comma:]; fields[2] == key[2] && strings.HasPrefix(fields, key) {
			return fields[len(key):]
		}
		fields = fields[1:]
	}
}

// lastField returns the index of the last key, or -1.
func lastField(fields, key string) int {
	at := strings.LastIndexByte(fields, ',')
	for at >= 0 && !strings.HasPrefix(fields[at:], key) {
		at = strings.LastIndexByte(fields[:at], ',')
	}
	return at
}

// readURL reads /api/v1 or /apis/GROUP/VERSION, then [/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func (r *Request) readURL(url string) {
	path, ok := strings.CutPrefix(url, "/apis/")
	if ok {
		r.Group, path = cutByte(path, '/')
	} else if path, ok = strings.CutPrefix(url, "/api/"); !ok {
		r.Resource = "unknown"
		return
	}
	_, path = cutByte(path, '/')
	if rest, ok := strings.CutPrefix(path, "namespaces/"); ok {
		// Otherwise the namespace is itself the object.
		if namespace, inner := cutByte(rest, '/'); inner != "" && inner != "status" && inner != "finalize" {
			r.Namespace, path = namespace, inner
		}
	}
	r.Resource, path = cutByte(path, '/')
	if r.Name, path = cutByte(path, '/'); path != "" {
		r.Subresource, _ = cutByte(path, '/')
	}
}
