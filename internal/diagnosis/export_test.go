package diagnosis

import (
	"math/rand/v2"
	"slices"
)

// ShuffleRules gives the Judge its rules in another order.
func (j *Judge) ShuffleRules(random *rand.Rand) {
	j.rules = slices.Clone(j.rules)
	random.Shuffle(len(j.rules), func(a, b int) { j.rules[a], j.rules[b] = j.rules[b], j.rules[a] })
}
