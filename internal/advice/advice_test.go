package advice

import (
	"os/exec"
	"strings"
	"testing"
)

func TestQuotedTextIsOneWordAndNoOption(t *testing.T) {
	for text, want := range map[string]string{
		"v1.metrics.k8s.io": "v1.metrics.k8s.io",
		"":                  "",
		"a b; echo $(id) *": "a b; echo $(id) *",
		"it's `id`":         "it's `id`",
		"--all":             "all",
		"a\x15echo b\n":     "a?echo b?",
	} {
		got, err := exec.Command("sh", "-c", "printf '[%s]' "+Quoted(text)).Output()
		if err != nil || string(got) != "["+want+"]" {
			t.Errorf("the shell reads %q as %s (%v), want [%s]", text, got, err, want)
		}
	}
}

func TestConfineUsesAnAPIThatTheVersionServes(t *testing.T) {
	for version, want := range map[string]string{
		"v1.20.0": "v1beta1", "v1.25.3": "v1beta1", "v1.26.0": "v1beta3", "1.28.13-eks-a737599": "v1beta3",
		"v1.29.0": "v1", "v1.35.4+k3s1": "v1", "": "v1",
	} {
		command := Confine("alice", version)
		if strings.Count(command, "apiVersion: flowcontrol.apiserver.k8s.io/"+want+"\n") != 2 {
			t.Errorf("for %q, want %s:\n%s", version, want, command)
		}
		if strings.Contains(command, "needs Kubernetes 1.29") != (version == "") {
			t.Errorf("for %q, the remark on older clusters is wrong:\n%s", version, command)
		}
	}
}

func TestConfineOffersNothingThatCannotWork(t *testing.T) {
	for _, c := range []struct{ user, version string }{{"alice", "v1.19.16"}, {"*", "v1.34.3"}, {"", ""}} {
		if command := Confine(c.user, c.version); command != "" {
			t.Errorf("%+v gives:\n%s", c, command)
		}
	}
}

func TestAUsersNameCannotEndTheDocument(t *testing.T) {
	command := Confine("a\"}\nEOF\necho $(id)\u2028", "v1.34.3")
	if strings.Count(command, "\nEOF") != 1 || !strings.Contains(command, `{name: "a\"}\nEOF\necho $(id)\u2028"}`) {
		t.Error(command)
	}
}

func TestAFailureLeavesTheReadersShellOpen(t *testing.T) {
	for _, command := range []string{FreeEtcd, EtcdStatus} {
		// With only a shell to be found, the first tool fails.
		shell := exec.Command("sh")
		shell.Env = []string{}
		shell.Stdin = strings.NewReader("sh() { PATH=" + t.TempDir() + " " + shell.Path + ` "$@"; }` + "\n" + command + "\necho ended with $?")
		if got, err := shell.Output(); err != nil || string(got) != "ended with 127\n" {
			t.Errorf("got %q (%v) from:\n%s", got, err, command)
		}
	}
}

func TestTracesOnNeverGivesK3sTheApiserversFlagAlone(t *testing.T) {
	for version, want := range map[string][]string{
		"v1.35.4+k3s1":   {"`v: 2`", "/etc/rancher/k3s/"},
		"v1.33.1+rke2r1": {"kube-apiserver-arg", "/etc/rancher/rke2/"},
		"v1.34.3":        {"--v=2", "On k3s, add `v: 2`", "on RKE2 add `v=2`"},
	} {
		program := ProgramOf(version)
		got := TracesOn(program)
		for _, part := range want {
			if !strings.Contains(got, part) || strings.Contains(got, "/debug/flags") || program != "" && strings.Contains(got, "--v=2") {
				t.Errorf("%q gives %q, want %q and nothing for another program", program, got, part)
			}
		}
	}
}
