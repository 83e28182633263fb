package testlog

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// Form is a way in which people save or paste a log.
type Form struct {
	Name string
	// Of rewrites a text log of 2026 whose clock is UTC.
	Of func(log string) string
}

var klogStamp = regexp.MustCompile(`^[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d{6}) `)

// eachLine rewrites every line, given the RFC 3339 time of its record.
func eachLine(rewrite func(line, stamp string) string) func(string) string {
	return func(log string) string {
		var out strings.Builder
		stamp := "2026-01-01T00:00:00Z"
		for line := range strings.Lines(log) {
			if m := klogStamp.FindStringSubmatch(line); m != nil {
				stamp = fmt.Sprintf("2026-%s-%sT%sZ", m[1], m[2], m[3])
			}
			out.WriteString(rewrite(strings.TrimSuffix(line, "\n"), stamp) + "\n")
		}
		return out.String()
	}
}

func prefixed(prefix string) func(string) string {
	return eachLine(func(line, _ string) string { return prefix + line })
}

// quote is JSON's, but like Docker's it leaves invalid UTF-8 as it is.
func quote(text string) string {
	const standIn = "\uf8ff"
	data, _ := json.Marshal(strings.ReplaceAll(text, "\xe9\t", standIn))
	return strings.ReplaceAll(string(data), standIn, "\xe9\\t")
}

// CRI wraps a log as a container runtime does, in pieces of at most size bytes.
func CRI(size int) func(string) string {
	return eachLine(func(line, stamp string) string {
		var out strings.Builder
		for ; len(line) > size; line = line[size:] {
			// A line of the other stream lands between the pieces.
			out.WriteString(stamp + " stderr P " + line[:size] + "\n" + stamp + " stdout F \n")
		}
		return out.String() + stamp + " stderr F " + line
	})
}

func docker(size int) func(string) string {
	return eachLine(func(line, stamp string) string {
		var pieces []string
		for line += "\n"; line != ""; {
			n := min(size, len(line))
			for n < len(line) && (line[n]&0xc0 == 0x80 || line[n] == '\t') {
				n++
			}
			pieces = append(pieces, `{"log":`+quote(line[:n])+`,"stream":"stderr","time":"`+stamp+`"}`)
			line = line[n:]
		}
		return strings.Join(pieces, "\n")
	})
}

// ByTurns takes a line from each log in turn, as a tool that follows them all may do.
func ByTurns(wrap func(log int, line string) string, logs ...string) string {
	var mixed strings.Builder
	for logs = slices.Clone(logs); slices.Max(logs) != ""; {
		for i, log := range logs {
			if log != "" {
				line, rest, _ := strings.Cut(log, "\n")
				mixed.WriteString(wrap(i, line) + "\n")
				logs[i] = rest
			}
		}
	}
	return mixed.String()
}

// Flatten collapses all white space into single spaces.
func Flatten(log string) string { return strings.Join(strings.Fields(log), " ") }

func toUTF16(log string, bigEndian bool) string {
	var out bytes.Buffer
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(log, "\n", "\r\n"))) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out.Write([]byte{byte(unit), byte(unit >> 8)})
	}
	return out.String()
}

// otherProgram would count as a record, an error and a missing namespace if it were taken for the apiserver's.
const otherProgram = `E0408 22:50:00.000000       1 controller.go:1] sync failed: namespaces "theirs" not found` + "\n"

// Forms lists them all.
var Forms = []Form{
	{"CRI", CRI(16384)},
	{"CRI in small pieces", CRI(97)},
	{"CRI with a zone offset", func(log string) string {
		// The test logs were written between 08:00 and 23:00.
		return eachLine(func(line, stamp string) string {
			var hour int
			_, _ = fmt.Sscanf(stamp[11:13], "%d", &hour)
			return fmt.Sprintf("%s%02d%s-04:00 stderr F %s", stamp[:11], max(hour-4, 0), stamp[13:len(stamp)-1], line)
		})(log)
	}},
	{"Docker", docker(16384)},
	{"Docker in small pieces", docker(61)},
	{"AKS export", eachLine(func(line, stamp string) string {
		return `{"category":"kube-apiserver","properties":{"log":` + strings.ReplaceAll(quote(line+"\n"), "/", `\/`) +
			`,"stream":"stderr","pod":"kube-apiserver-1"},"time":"` + stamp + `"}` + "\n" +
			`{"category":"kube-scheduler","properties":{"log":` + quote(otherProgram) + `}}`
	})},
	{"CloudWatch export", eachLine(func(line, _ string) string { return `{"timestamp": 1, "message": ` + quote(line) + `}` })},
	{"kubectl --timestamps", eachLine(func(line, stamp string) string { return stamp + " " + line })},
	{"kubectl --prefix", func(log string) string {
		return prefixed("[pod/kube-apiserver-n1/kube-apiserver] ")(log) + "[pod/kube-scheduler-n1/kube-scheduler] " + otherProgram
	}},
	{"journald", func(log string) string {
		return "-- Journal begins at Tue 2026-03-10 11:12:15 UTC. --\nMar 10 11:12:15 node-1 kubelet[9]: " + otherProgram +
			`Mar 10 11:12:15 etcd k3s[608045]: time="2026-03-10T11:12:15Z" level=info msg="namespaces \"theirs\" not found"` + "\n" +
			prefixed("Mar 10 11:12:15 etcd k3s[608045]: ")(log)
	}},
	{"rsyslog", eachLine(func(line, stamp string) string {
		return strings.TrimSuffix(stamp, "Z") + "+00:00 node-1 k8s.kube-apiserver[697]: " + line
	})},
	{"stern in colour", prefixed("\x1b[32mkube-apiserver-n1\x1b[0m \x1b[35mkube-apiserver\x1b[0m ")},
	{"grep -n of a CRI file", func(log string) string { return prefixed("0.log:17:")(CRI(200)(log)) }},
	{"minikube logs", func(log string) string {
		return "==> etcd [1a] <==\n" + otherProgram + "\n==> kube-apiserver [2b] <==\n" + log + "\n\n==> kube-scheduler [3c] <==\n" + otherProgram
	}},
	{"cluster-info dump", func(log string) string {
		return "{\n    \"kind\": \"PodList\",\n    \"message\": " + quote(otherProgram) + "\n}\n" +
			"==== START logs for container kube-proxy of pod kube-system/kube-proxy-x ====\n" + otherProgram +
			"==== END logs for container kube-proxy of pod kube-system/kube-proxy-x ====\n" +
			"==== START logs for container kube-apiserver of pod kube-system/kube-apiserver-n1 ====\n" + log +
			"\n==== END logs for container kube-apiserver of pod kube-system/kube-apiserver-n1 ====\n"
	}},
	{"UTF-16LE from PowerShell", func(log string) string { return toUTF16(log, false) }},
	{"UTF-16BE", func(log string) string { return toUTF16(log, true) }},
	{"UTF-8 byte-order mark", func(log string) string { return "\ufeff" + log }},
	{"CRLF", func(log string) string { return strings.ReplaceAll(log, "\n", "\r\n") }},
	{"CR alone", func(log string) string { return strings.ReplaceAll(log, "\n", "\r") }},
	{"no-break spaces", func(log string) string { return strings.ReplaceAll(log, " ", "\u00a0") }},
	{"CRI with CRLF", func(log string) string { return strings.ReplaceAll(CRI(97)(log), "\n", "\r\n") }},
	{"title and blank lines", func(log string) string { return "\n\nLogs of the failed run\n$ kubectl logs kube-apiserver\n\n" + log }},
	{"quoted", prefixed("> ")},
	{"indented", prefixed("    ")},
	{"double spaced", eachLine(func(line, _ string) string { return line + "\n" })},
	{"flattened", Flatten},
	{"flattened below a title", func(log string) string { return "apiserver log\n" + Flatten(log) + "\n" }},
	{"quoted, then flattened", func(log string) string { return Flatten(prefixed("> ")(log)) }},
	{"CRI, then flattened", func(log string) string { return Flatten(CRI(16384)(log)) }},
	{"after a hole of NULs", func(log string) string { return strings.Repeat("\x00", 2<<20) + log }},
}

// Gzip compresses a log.
func Gzip(log string) string {
	var archive bytes.Buffer
	w := gzip.NewWriter(&archive)
	_, _ = w.Write([]byte(log))
	_ = w.Close()
	return archive.String()
}
