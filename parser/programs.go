package parser

import "bytes"

// section reads the title lines with which `minikube logs`, `kubectl
// cluster-info dump` and `tail` separate programs, and reports whether the line is one.
func (p *Parser) section(line []byte) bool {
	if hasPrefix(line, "* ") || hasPrefix(line, "> ") {
		line = line[2:]
	}
	if !hasPrefix(line, "==") {
		return false
	}
	const sectionEnd = "==== END logs for container "
	var foreign bool
	if container, ok := cutPrefix(line, "==== START logs for container "); ok {
		foreign = !isApiserver(firstWord(container))
	} else if title, ok := cutPrefix(line, "==> "); ok && hasSuffix(title, " <==") {
		foreign = titleIsForeign(firstWord(title))
	} else if !hasPrefix(line, sectionEnd) {
		return false
	}
	p.closeEveryPod()
	if !foreign && !hasPrefix(line, sectionEnd) {
		p.notePod(line)
	}
	p.s.Foreign, p.s.Owner = foreign, ownerNone
	return true
}

func beginsListing(line []byte) bool {
	return hasPrefix(line, `    "kind": "`) && hasSuffix(line, `List",`)
}

// isLogrus knows the lines of k3s and containerd, whose first quoted value is `time="..." level=`.
func isLogrus(line []byte) bool {
	before, rest, _ := bytes.Cut(line[:min(len(line), maxPrefixBytes)], []byte{'"'})
	return hasSuffix(before, "time=") && hasPrefix(after(rest, `"`), " level=")
}

func titleIsForeign(name []byte) bool {
	if !bytes.ContainsAny(name, "/.") {
		return !contains(name, "apiserver") || isOtherProgram(name)
	}
	// tail names files, and only the kubelet's paths tell whose they are.
	return (contains(name, "/pods/") || contains(name, "/containers/")) && !contains(name, "kube-apiserver")
}

func isApiserver(name []byte) bool {
	return string(name) == "kube-apiserver" || string(name) == "apiserver"
}

// namesOtherProgram reports whether a line's prefix gives it to another program
// that also writes klog. In doubt the line is ours: k3s and MicroK8s run the
// apiserver under their own names.
func namesOtherProgram(prefix []byte) bool {
	if rest, ok := cutPrefix(prefix, "[pod/"); ok {
		// kubectl logs --prefix writes [pod/NAME/CONTAINER].
		path, _, _ := bytes.Cut(rest, []byte{']'})
		container := path[bytes.LastIndexByte(path, '/')+1:]
		return !isApiserver(container) && !contains(path, "apiserver") || isOtherProgram(container)
	}
	// journald ends in "name[pid]: ", stern in "container ".
	prefix = bytes.TrimRight(prefix, " :")
	name, _, _ := bytes.Cut(prefix[bytes.LastIndexAny(prefix, " .")+1:], []byte{'['})
	return isOtherProgram(name)
}

func isOtherProgram(name []byte) bool {
	switch string(name) {
	case "kubelet", "kube-controller-manager", "kube-scheduler", "kube-proxy", "cloud-controller-manager",
		"etcd", "coredns", "containerd", "metrics-server", "apiserver-log-exporter":
		return true
	}
	return false
}
