package savedlog

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// authors is what some records tell of whose klog they are. Most lines of klog could be any program's.
type authors struct {
	guesses     [frame.SchedulerProgram + 1]int
	api, server bool
}

func (a *authors) see(r *Record) {
	if r.Guess != frame.UnknownProgram {
		a.guesses[r.Guess]++
	}
	// Only an apiserver shares its log with etcd or with audit events.
	shared := r.Kind != frame.Apiserver
	a.api, a.server = a.api || r.API || shared, a.server || r.Server || shared
}

// authorOf returns who wrote the klog in the files of one log, or UnknownProgram if nothing tells.
func authorOf(files ...File) frame.Program {
	var all authors
	for i := range files {
		a := &files[i].opening.authors
		for program, count := range a.guesses {
			all.guesses[program] += count
		}
		all.api, all.server = all.api || a.api, all.server || a.server
	}
	named, guessed := files[0].namedProgram(), frame.Program(slices.Index(all.guesses[:], slices.Max(all.guesses[:])))
	switch {
	case all.api && (all.server || guessed != frame.OtherProgram):
		return frame.ApiserverProgram
	case named.IsController(), guessed.IsController() && all.guesses[frame.OtherProgram] == 0:
		return cmp.Or(named, guessed)
	case all.server:
		return frame.ApiserverProgram
	}
	return guessed
}

// namedProgram is the controller that a file's container, or else its own name or its folder's, speaks of.
func (f *File) namedProgram() frame.Program {
	name, folder := filepath.Base(f.Path), filepath.Base(filepath.Dir(f.Path))
	for _, program := range []frame.Program{frame.ControllerManagerProgram, frame.SchedulerProgram} {
		own := strings.TrimSuffix(program.PodPrefix(), "-")
		// Many an operator's pod has a name that ends in controller-manager.
		if f.Origin.Container == own || f.Origin.Container == "" &&
			(strings.Contains(name, own) || strings.HasPrefix(name, own[len("kube-"):]) || strings.HasPrefix(folder, own)) {
			return program
		}
	}
	return frame.UnknownProgram
}
