package incidents

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
)

// Find returns the incident that an ID means. Another exporter may have given the ID, by another
// clock and before its cause was revised, so one that went on at the ID's time is enough.
func Find(all []diagnosis.Incident, id string) (diagnosis.Incident, bool) {
	const apart = 150 * time.Second
	stamp, name, _ := strings.Cut(id, "-")
	cause, _, _ := strings.Cut(name, "-")
	at, err := time.Parse(diagnosis.IDTime, stamp)
	distance := func(i diagnosis.Incident) time.Duration { return max(i.Start.Sub(at), at.Sub(i.End.Time), 0) }
	isNamed := func(i diagnosis.Incident) bool { return i.ID == id || slices.Contains(i.OtherIDs, id) }
	likeness := func(i diagnosis.Incident) int {
		return slices.Index([]bool{i.ID == id, isNamed(i), strings.HasSuffix(i.ID, "-"+name), string(i.Cause) == cause, true}, true)
	}
	near := slices.DeleteFunc(slices.Clone(all), func(i diagnosis.Incident) bool {
		return !isNamed(i) && (err != nil || !i.Harmful() || distance(i) > apart)
	})
	if len(near) == 0 {
		return diagnosis.Incident{}, false
	}
	return slices.MinFunc(near, func(a, b diagnosis.Incident) int {
		return cmp.Or(likeness(a)-likeness(b), cmp.Compare(distance(a), distance(b)))
	}), true
}
