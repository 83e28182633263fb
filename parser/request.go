package parser

import "bytes"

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
	if rest, ok := cutPrefix(root.Fields, "url:"); ok {
		r.readOldFields(rest)
	} else if !r.readFields(root.Fields) {
		return false
	}
	switch string(r.Subresource) {
	case "log", "exec", "attach", "portforward", "proxy":
		r.Verb = "CONNECT"
	}
	return true
}

func verbOfSpan(name []byte) string {
	switch string(name) {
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

func knownVerb(value []byte, otherwise string) string {
	for _, verb := range []string{"GET", "LIST", "POST", "PUT", "PATCH", "APPLY", "DELETE", "WATCH", "CONNECT"} {
		if string(value) == verb {
			return verb
		}
	}
	return otherwise
}

func (r *Request) readOldFields(fields []byte) {
	url, rest := cutURL(fields)
	r.readURL(url)
	agent, _, _ := bytes.Cut(rest, []byte(",client:"))
	r.UserAgent, r.AuditID, _ = bytes.Cut(agent, []byte(",audit-id:"))
}

func (r *Request) readFields(fields []byte) bool {
	// Fields that we do not know may follow the verb.
	verb := lastField(fields, ",verb:")
	if verb >= 0 {
		value, _ := cutByte(fields[verb+len(",verb:"):], ',')
		if string(value) != r.Verb {
			r.Verb = knownVerb(value, r.Verb)
		}
	}

	before, resource, url := findRun(fields)
	if _, _, second := findRun(url); len(second) > 0 {
		r.Resource, r.UserAgent = []byte(Ambiguous), []byte(Ambiguous)
		return true
	}
	if len(url) == 0 {
		// No client can bring this about, so it is a later version's order.
		if before, url, _ = bytes.Cut(fields, []byte(",url:")); len(url) == 0 {
			return false
		}
	}
	if verb > len(fields)-len(url) {
		url = url[:len(url)-(len(fields)-verb)]
	}
	url, r.UserAgent = cutURL(url)
	r.AuditID, _ = cutByte(afterKey(before, ",audit-id:"), ',')
	// The URL says the same as api-group and subresource, in every version, and cannot be imitated from Accept.
	if r.readURL(url); len(resource) > 0 {
		r.Resource = resource
	}
	return true
}

// findRun finds the first run of protocol, resource, scope and url, and returns
// the text before it and everything from the URL on. Unknown fields may lie within it.
func findRun(fields []byte) (before, resource, url []byte) {
	const start = ",protocol:HTTP/"
	for from := 0; ; {
		// The capital is the rarest byte to search for.
		next := bytes.IndexByte(fields[from:], 'H')
		if next < 0 {
			return nil, nil, nil
		}
		from += next + 1
		at := from - len(",protocol:H")
		if at < 0 || at+len(start) > len(fields) || string(fields[at:at+len(start)]) != start {
			continue
		}
		resource, scoped := []byte(nil), false
		for _, rest := cutByte(fields[at+len(start):], ','); len(rest) > 0; {
			if scoped && hasPrefix(rest, "url:") {
				return fields[:at], resource, rest[len("url:"):]
			}
			var field []byte
			field, rest = cutByte(rest, ',')
			key := field[:min(len(field), len("resource:"))]
			if string(key) == "protocol:" {
				break
			} else if string(key) == "resource:" {
				resource = field[len(key):]
			}
			scoped = scoped || len(resource) > 0 && hasPrefix(field, "scope:")
		}
	}
}

// cutURL splits a URL from the User-Agent after it. A comma ends the URL: only
// an object's name can hold one, and what follows it may be a field that we do not know.
func cutURL(fields []byte) (url, agent []byte) {
	end := bytes.IndexByte(fields, ',')
	if end < 0 {
		return fields, nil
	}
	return fields[:end], afterKey(fields[end:], ",user-agent:")
}

// afterKey returns what follows the first key, which starts with its comma.
func afterKey(fields []byte, key string) []byte {
	for {
		comma := indexNear(fields, ',')
		if comma < 0 || len(fields)-comma < len(key) {
			return nil
		}
		if fields = fields[comma:]; fields[2] == key[2] && hasPrefix(fields, key) {
			return fields[len(key):]
		}
		fields = fields[1:]
	}
}

// lastField returns the index of the last key, or -1.
func lastField(fields []byte, key string) int {
	at := bytes.LastIndexByte(fields, ',')
	for at >= 0 && !hasPrefix(fields[at:], key) {
		at = bytes.LastIndexByte(fields[:at], ',')
	}
	return at
}

// readURL reads /api/v1 or /apis/GROUP/VERSION, then [/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func (r *Request) readURL(url []byte) {
	path, ok := cutPrefix(url, "/apis/")
	if ok {
		r.Group, path = cutByte(path, '/')
	} else if path, ok = cutPrefix(url, "/api/"); !ok {
		r.Resource = []byte("unknown")
		return
	}
	_, path = cutByte(path, '/')
	if rest, ok := cutPrefix(path, "namespaces/"); ok {
		// Otherwise the namespace is itself the object.
		if namespace, inner := cutByte(rest, '/'); len(inner) > 0 && string(inner) != "status" && string(inner) != "finalize" {
			r.Namespace, path = namespace, inner
		}
	}
	r.Resource, path = cutByte(path, '/')
	if r.Name, path = cutByte(path, '/'); len(path) > 0 {
		r.Subresource, _ = cutByte(path, '/')
	}
}
