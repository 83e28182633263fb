package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

const apiserver = "kube-apiserver"

// selectors find the pods of kubeadm and RKE2, and else those of kops. All of kube-system can be thousands of pods.
var selectors = []string{
	"component in (kube-apiserver,etcd,kube-controller-manager,kube-scheduler)",
	"k8s-app in (kube-apiserver,etcd-manager-main,etcd-manager-events,kube-controller-manager,kube-scheduler)",
}

// programs are the containers that we read, with the name by which a saved log's folder tells its program.
var programs = map[string]string{
	apiserver: apiserver, "etcd": "etcd", "etcd-manager": "etcd",
	"kube-controller-manager": "kube-controller-manager", "kube-scheduler": "kube-scheduler",
}

type metadata struct {
	Name, UID         string
	CreationTimestamp time.Time
	Annotations       struct {
		// StaticUID is the kubelet's own for a static pod, and names its folder.
		StaticUID string `json:"kubernetes.io/config.hash"`
	}
}

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName   string
		Containers []container
		Volumes    []struct {
			Name     string
			HostPath struct{ Path string }
		}
	}
	Status struct{ ContainerStatuses []status }
}

type container struct {
	Name          string
	Command, Args []string
	VolumeMounts  []struct{ Name, MountPath, SubPath string }
}

type status struct {
	Name             string
	RestartCount     int
	State, LastState struct {
		Running, Terminated struct{ StartedAt, FinishedAt time.Time }
		Waiting             struct{ Reason string }
	}
}

// program is a container of the control plane.
type program struct {
	pod *pod
	container
	status status
}

// findPrograms asks for resourceVersion 0, which the apiserver answers from its cache and not from etcd.
func (k *kubectl) findPrograms(ctx context.Context) (found []program, err error) {
	for _, selector := range selectors {
		pods, err := getJSON[struct{ Items []*pod }](ctx, k, "/api/v1/namespaces/kube-system/pods?resourceVersion=0&labelSelector="+url.QueryEscape(selector))
		if err != nil {
			return nil, fmt.Errorf("listing the pods of kube-system: %w", err)
		}
		for _, p := range pods.Items {
			i := slices.IndexFunc(p.Spec.Containers, func(c container) bool { return programs[c.Name] != "" })
			if i < 0 || p.Spec.NodeName == "" || slices.ContainsFunc(found, func(f program) bool { return f.pod.Metadata.Name == p.Metadata.Name }) {
				continue
			}
			next := program{pod: p, container: p.Spec.Containers[i]}
			for _, s := range p.Status.ContainerStatuses {
				if s.Name == next.Name {
					next.status = s
				}
			}
			found = append(found, next)
		}
	}
	return found, nil
}

// folder is the pod's, below the node's /var/log/pods.
func (p program) folder() string {
	return "kube-system_" + p.pod.Metadata.Name + "_" + cmp.Or(p.pod.Metadata.Annotations.StaticUID, p.pod.Metadata.UID)
}

// flag also finds one within a shell's command line, with which older kops starts the apiserver.
func (p program) flag(name string) (value string) {
	words := strings.Fields(strings.Join(slices.Concat(p.Command, p.Args), " "))
	for i, word := range words {
		if rest, ok := strings.CutPrefix(word, name+"="); ok {
			value = rest
		} else if word == name && i+1 < len(words) {
			value = words[i+1]
		}
	}
	return value
}

// onNode returns where a file of the container lies on its node, or "" if it is in no volume of the node's.
func (p program) onNode(file string) (found string) {
	file, deepest := path.Clean(file), ""
	for _, mount := range p.VolumeMounts {
		at := path.Clean(mount.MountPath)
		if rest, ok := strings.CutPrefix(file+"/", at+"/"); ok && len(at) > len(deepest) {
			found, deepest = "", at
			for _, volume := range p.pod.Spec.Volumes {
				if volume.Name == mount.Name && volume.HostPath.Path != "" {
					found = path.Join(volume.HostPath.Path, mount.SubPath, rest)
				}
			}
		}
	}
	return found
}
