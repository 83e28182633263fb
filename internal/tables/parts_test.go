package tables

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
)

func TestPartsAddUpAndKeepToTheirSideOfAnEdge(t *testing.T) {
	const most, seconds = 2000, 2500
	start := time.Unix(1_800_000_000, 0)
	for _, names := range []int{3, 200} {
		random, edge := rand.New(rand.NewPCG(uint64(names), 1)), start.Add(1234*time.Second)
		s, at := New(new(analysis.Analysis), Options{}), analysis.Place{Source: new(analysis.Source), File: new(analysis.File)}
		var wantAll, wantLate int64
		for i := range 10 * seconds {
			name := fmt.Sprint("client-", random.IntN(names))
			if at.Time = start.Add(time.Duration(i) * time.Second / 10); i%2 == 0 {
				name = "busy"
			}
			s.tally(at, Users, []byte(name)).add(PlaceOf(at), 0, nil)
			if wantAll++; name == "busy" && !at.Time.Before(edge) {
				wantLate++
			}
		}
		var parts, whole, all, late int64
		for _, row := range s.Divide(Users, ByNames(1), most, []time.Time{edge}) {
			whole += row.Whole.Count
			for _, part := range row.Parts {
				if parts, all = parts+1, all+part.Count; row.Whole.Name(0) == "busy" && !part.Last.Time().Before(edge) {
					late += part.Count
				}
			}
		}
		if whole != wantAll || all != wantAll || late != wantLate || parts > most*11/10 {
			t.Errorf("%d names: %d parts count %d and the rows %d of %d; after the edge, %d of %d", names, parts, all, whole, wantAll, late, wantLate)
		}
	}
}
