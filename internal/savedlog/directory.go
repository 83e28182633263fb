package savedlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// walk returns the files below a directory. What it cannot look into is an unread log.
func (r *Reader) walk(root string) (files []File) {
	// The trailing separator makes the walk follow a root that is a link.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = stat(path)
		}
		switch {
		case err != nil:
			r.unread(path, err)
		case info.Mode().IsRegular():
			found, err := r.look(onDisk(path, info), 1)
			if files = append(files, found...); err != nil {
				r.unread(path, fmt.Errorf("%s: %w", path, err))
			}
		case info.IsDir() && !entry.IsDir() && !leadsInto(path, root):
			r.unread(path, fmt.Errorf("%s: it is a link to a directory, which is read only if you give it by name", path))
		}
		return nil
	})
	return files
}

func leadsInto(link, root string) bool {
	resolved := func(path string) string {
		path, _ = filepath.Abs(path)
		path, _ = filepath.EvalSymlinks(path)
		return path + string(filepath.Separator)
	}
	return strings.HasPrefix(resolved(link), resolved(root))
}

func (r *Reader) unread(path string, err error) {
	if f := newFile(path, 0, time.Time{}, nil); !f.isOtherPrograms() {
		r.LeftOut = append(r.LeftOut, UnreadError{err})
	}
}

// look peeks at a file that was found and not named, unless its path settles what it is. Of an
// archive, which lies at depth among others, it returns the members. It fails only past an archive's limits.
func (r *Reader) look(f File, depth int) ([]File, error) {
	// macOS puts a file of attributes beside each that it copies.
	if f.name.Temporary || strings.HasPrefix(filepath.Base(f.Path), "._") {
		return nil, nil
	}
	if filepath.Base(f.Path) == logfile.NotFetched {
		return nil, r.withText(&f, r.noteNotFetched)
	}
	if !f.isOtherPrograms() {
		r.peekFile(&f)
	}
	files, err := []File{f}, f.opening.err
	if f.opening.archive != "" {
		if files, err = r.membersOf(&f, depth); err != nil && !errors.Is(err, ErrLimit) {
			r.unread(f.Path, f.explain(err))
		}
	}
	if errors.Is(err, ErrLimit) {
		return nil, err
	}
	return files, nil
}

// noteNotFetched keeps a folder from looking whole when it is read again, or by someone else.
func (r *Reader) noteNotFetched(t *text) error {
	if t.plain == nil {
		return errors.New("it is no list of missing logs")
	}
	list, err := io.ReadAll(io.LimitReader(t.plain, peekBytes))
	for line := range strings.Lines(string(list)) {
		r.LeftOut = append(r.LeftOut, UnreadError{errors.New(strings.TrimSpace(line))})
	}
	return err
}

// otherAuditLogs are those of OpenShift's other servers, which tell of kube-apiserver's requests again.
var otherAuditLogs = regexp.MustCompile(`[/\\](?:openshift-apiserver|oauth-apiserver|oauth-server)[/\\][^/\\]+$`)

func (f *File) isOtherPrograms() bool {
	return f.Origin.Container != "" && !f.Origin.IsApiserver() && f.Origin.Container != "etcd" && f.namedProgram() == frame.UnknownProgram || otherAuditLogs.MatchString(f.Path)
}

// namedKinds are the logs that a file's own name or its container's speaks of.
func (f *File) namedKinds() (kinds frame.Kind) {
	name := filepath.Base(f.Path)
	if f.Origin.Container == "etcd" || strings.Contains(name, "etcd") && strings.Contains(name, ".log") {
		kinds |= frame.Etcd
	}
	if strings.Contains(name, "audit") && strings.Contains(name, ".log") {
		kinds |= frame.Audit
	}
	return kinds
}

// beginsLike leaves out the date, as a copy may be taken for another year's.
func (f *File) beginsLike(other *File) bool {
	return f.opening.holds != 0 && f.opening.first.Sub(other.opening.first)%(24*time.Hour) == 0
}

// choose picks the logs of a control plane from the files below root. The content tells etcd's log and the audit
// log. But a bundle holds the klog of many programs, so where some paths name the apiserver, only those are its.
func (r *Reader) choose(root string, files []File) (taken []File) {
	hasKlog := func(f File) bool { return f.opening.holds&frame.Apiserver != 0 }
	var named bool
	var rest, controllers []File
	authors, bundle := map[string]frame.Program{}, false
	for _, l := range logsOf(files) {
		authors[l.Name] = authorOf(l.Files...)
		bundle = bundle || authors[l.Name] == frame.OtherProgram || l.Files[0].isOtherPrograms()
	}
	// Among the logs of a node's many programs, only that is an apiserver's which shows it.
	mayBeApiservers := func(f File) bool {
		return !f.isOtherPrograms() && (!bundle || authors[f.Origin.Log] == frame.ApiserverProgram)
	}
	for _, f := range files {
		switch {
		case f.isOtherPrograms():
			rest = append(rest, f)
		case !hasKlog(f) && f.opening.holds|f.namedKinds() != 0:
			taken = append(taken, f)
		case hasKlog(f) && authors[f.Origin.Log].IsController():
			controllers = append(controllers, f)
		case f.Origin.IsApiserver() || strings.Contains(strings.TrimPrefix(f.Path, root), "apiserver"):
			taken, named = append(taken, f), true
		default:
			rest = append(rest, f)
		}
	}
	found, alone := slices.ContainsFunc(taken, hasKlog), len(taken)+len(controllers) == 0
	var silent []string
	for _, f := range rest {
		switch {
		case alone && f.isOtherPrograms():
			// The apiserver's container may have any name.
			if r.peekFile(&f); len(rest) == 1 || f.opening.ours || !hasKlog(f) {
				taken = append(taken, f)
			} else {
				silent = append(silent, f.Path)
			}
		case !named && mayBeApiservers(f), f.opening.ours && !found:
			taken = append(taken, f)
		case !f.opening.ours:
			silent = append(silent, f.Path)
		case !slices.ContainsFunc(taken, func(t File) bool { return t.beginsLike(&f) }):
			r.unread(f.Path, fmt.Errorf("%s: it has an apiserver's records, but was left out as its path does not say so; give it by name", f.Path))
		}
	}
	if len(silent) > 0 {
		r.LeftOut = append(r.LeftOut, fmt.Errorf("%s: left out %d of its files, as they do not look like a control plane's logs, such as %s", root, len(silent), silent[0]))
	}
	return slices.DeleteFunc(append(taken, controllers...), func(f File) bool {
		refused := errors.Is(f.opening.err, fs.ErrPermission) || errors.As(f.opening.err, new(UnreadError))
		if refused {
			r.unread(f.Path, f.explain(f.opening.err))
		}
		return refused
	})
}
