package incidents

import (
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
)

// These tell which known incident one of a new judgement is.

func isSame(k *tracked, i *diagnosis.Incident) bool {
	return k.Cause == i.Cause && k.Culprit == i.Culprit && !diagnosis.AreApart(k.Nodes, i.Nodes) && i.Start.Sub(k.End.Time) <= drift && k.Start.Sub(i.End.Time) <= drift
}

// isSeenInPart reports whether a judgement after a restart has a weaker cause for the trouble that the run before had explained.
func isSeenInPart(k *tracked, i *diagnosis.Incident) bool {
	// With enough new evidence, one guess may correct another.
	isGuess := i.Confidence == diagnosis.Likely && i.End.Sub(k.savedEnd) < revisedAfter
	isWeaker := i.Cause != k.Cause && !k.Cause.About().Vague && (i.Cause.About().Vague || isGuess)
	isWithin := i.Start.Before(k.savedEnd) && i.End.After(k.Start.Time) && i.Recurrences <= k.Recurrences && (!k.found || !i.End.After(k.End.Add(drift)))
	return isWeaker && isWithin && !diagnosis.AreApart(k.Nodes, i.Nodes) && len(i.Kinds) > 0 && slices.Contains(k.Kinds, i.Kinds[0])
}

func hasNewCulprit(k *tracked, i *diagnosis.Incident) bool {
	return k.Cause == i.Cause && hasNewCause(k, i)
}

func hasNewCause(k *tracked, i *diagnosis.Incident) bool {
	return !k.found && !i.Start.After(k.OverAt()) && !k.Start.After(i.OverAt())
}

// unite returns the first incident that matches, or nil. Others of its name that match have turned out to be part of it.
func (t *Tracker) unite(matches func(*tracked) bool) (first *tracked) {
	t.known = slices.DeleteFunc(t.known, func(k *tracked) bool {
		switch {
		case !matches(k) || first != nil && (k.found || k.Cause != first.Cause || k.Culprit != first.Culprit || diagnosis.AreApart(k.Nodes, first.Nodes)):
			return false
		case first == nil:
			first = k
			return false
		}
		first.Counted, first.Lasted = first.Counted || k.Counted, first.Lasted+k.Lasted
		return true
	})
	return first
}
