// Package state keeps positions and totals in one file, so that they can never disagree.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

// Version is the format that this release writes. A release reads every earlier
// one; testdata/state holds a file of each. New fields need no new version.
const Version = 1

// maxFileBytes is many times what full families and the longest unfinished records need.
const maxFileBytes = 256 << 20

// Contents is what the file holds.
type Contents struct {
	Version   int             `json:"version"`
	Positions json.RawMessage `json:"positions"`
	Totals    json.RawMessage `json:"totals"`
	Health    []series.Saved  `json:"health"`
	// Incidents is missing from a file of the first release.
	Incidents json.RawMessage `json:"incidents,omitempty"`
	// StandInKey keeps the stand-ins for names the same from one start to the next.
	StandInKey []byte `json:"stand_in_key,omitempty"`
	// Peers are the addresses of each --cluster.peer, for a start at which DNS is down.
	Peers map[string][]string `json:"peers,omitempty"`
	// HoldCutoff is only in the file of a clean stop: series born after it had not been shown to Prometheus.
	HoldCutoff time.Time `json:"hold_cutoff,omitzero"`
}

// ErrCorrupt marks a file that no release could read.
var ErrCorrupt = errors.New("the state file is corrupt")

// Check refuses a path that can never be a state file, and that we must not rename or replace.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name a file, such as state.json in a directory of its own", path)
	}
	return nil
}

// Writable tells whether Save would be allowed, and writes nothing.
func Writable(path string) error {
	const writeAndEnter = 0o3
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		err := syscall.Access(dir, writeAndEnter)
		if err == nil {
			return nil
		} else if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return &fs.PathError{Op: "cannot write in", Path: dir, Err: err}
		}
	}
}

// Load returns nil if there is no file. After any error but ErrCorrupt the file must be left as it is.
func Load(path string) (*Contents, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is too large to be a state file", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The version comes first: a later format may give the other keys new types.
	var envelope struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &envelope); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if envelope.Version > Version {
		return nil, fmt.Errorf("%s has format version %d, from a newer release; this one reads up to %d", path, envelope.Version, Version)
	}
	var c Contents
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if c.Version < 1 || c.Positions == nil || c.Totals == nil {
		return nil, fmt.Errorf("%w: it lacks a version, positions or totals", ErrCorrupt)
	}
	return &c, nil
}

// SetAside renames a corrupt file and returns its new name.
func SetAside(path string) (string, error) {
	aside := path + ".corrupt-" + time.Now().UTC().Format("20060102-150405.000")
	return aside, os.Rename(path, aside)
}

// Save replaces the file atomically. It is private, as it holds pieces of the log.
func Save(path string, c *Contents) error {
	c.Version = Version
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	// One fixed name, so that being killed here leaves no more than one behind.
	temporary := path + ".tmp"
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	// The directory is not synced: after a power cut the previous state is as good as this one.
	if err = errors.Join(json.NewEncoder(f).Encode(c), f.Sync(), f.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
