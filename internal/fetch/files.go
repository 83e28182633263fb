package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

var (
	errNoFiles = errors.New("the kubelet's /logs/ cannot be read")
	// link is a file in the kubelet's listing of a folder.
	link = regexp.MustCompile(`<a href="(\w[\w.-]*)">`)
)

func (n *node) fetchAudit(ctx context.Context, file string) error {
	below, ok := strings.CutPrefix(file, "/var/log/")
	if !ok || !plainName.MatchString(n.name) {
		return errors.New("it is not below the node's /var/log, which is all that the kubelet serves")
	}
	listed := false
	err := n.fetchFiles(ctx, path.Dir(below), "audit", func(file, before logfile.Name) bool {
		ours := file.Live == path.Base(below)
		listed = listed || ours
		tooLate := !n.Until.IsZero() && before.Live == file.Live && before.Stamp != "" && rotatedAt(before, time.UTC).After(n.Until)
		return ours && !tooLate && !rotatedAt(file, time.UTC).Before(n.from())
	})
	if err == nil && !listed {
		return fmt.Errorf("the kubelet does not list %s", file)
	}
	return err
}

// fetchFiles copies some files of a folder below the node's /var/log, newest first. With each file, wanted gets the one before it.
func (n *node) fetchFiles(ctx context.Context, from, into string, wanted func(file, before logfile.Name) bool) (err error) {
	folder := (&url.URL{Path: path.Join("/api/v1/nodes", n.name, "proxy/logs", from) + "/"}).EscapedPath()
	got := map[[2]string]bool{}
	// The second round gets what was rotated or compressed during the first.
	for round := range 2 {
		var listing strings.Builder
		if err = n.get(ctx, &listing, folder); err != nil && round == 0 {
			return fmt.Errorf("%w: %w", errNoFiles, err)
		}
		var names []string
		for _, match := range link.FindAllStringSubmatch(listing.String(), -1) {
			names = append(names, match[1])
		}
		if len(names) == 0 && round == 0 {
			return fmt.Errorf("%w: it lists no file in %s", errNoFiles, from)
		}
		slices.SortFunc(names, func(a, b string) int {
			x, y := logfile.Parse(a), logfile.Parse(b)
			return cmp.Or(strings.Compare(y.Live, x.Live), logfile.Compare(y, x))
		})
		for i, name := range names {
			file, before := logfile.Parse(name), logfile.Name{}
			if i+1 < len(names) {
				before = logfile.Parse(names[i+1])
			}
			if generation := [2]string{file.Live, file.Generation()}; !file.Temporary && !got[generation] && wanted(file, before) {
				n.Say(fmt.Sprintf("%s: fetching /var/log/%s/%s", n.name, from, name))
				failed := n.save(path.Join(into, name), func(out io.Writer) error { return n.get(ctx, out, folder+name) })
				got[generation], err = failed == nil, cmp.Or(err, failed)
			}
		}
	}
	return err
}

// rotatedAt is when a file got its last line. For a name that does not tell, that may be now.
func rotatedAt(file logfile.Name, zone *time.Location) time.Time {
	for _, layout := range []string{"20060102-150405", "2006-01-02T15-04-05.000"} {
		if t, err := time.ParseInLocation(layout, file.Stamp, zone); err == nil {
			return t
		}
	}
	return time.Now()
}
