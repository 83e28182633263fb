package report

import (
	"bytes"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const (
	// nearFailure is how far from a failure its by-products lie: a handler outlives its request a little.
	nearFailure = 5 * time.Second
	// byProductsEach is more than one request writes, and keeps one client that left from excusing a flood.
	byProductsEach = 10
	maxByProducts  = 256
)

// byProducts finds the error records that the parser calls routine because
// another record reports their failure, where no record does. 1.18 and 1.20 log
// nothing else of a timeout. The failure may come before them or after.
type byProducts struct {
	// waiting is a ring, whose slots keep their buffers.
	waiting     [maxByProducts]byProduct
	first, size int
	causes      []cause
}

type byProduct struct {
	at           Evidence
	phase        phase
	source, text []byte
}

// cause is a failure or cancellation that can explain some more records.
type cause struct {
	time time.Time
	left int
}

func near(a, b time.Time) bool { return a.Sub(b).Abs() <= nearFailure }

func (b *byProducts) at(i int) *byProduct { return &b.waiting[(b.first+i)%maxByProducts] }

// weigh takes the kind of error that the analysis has found in the record, if any.
// A failure outside the window explains nothing, as the report does not tell of it.
func (s *source) weigh(r *parser.Record, kind parser.ErrorKind, shown bool) {
	switch {
	case r.Kind == parser.KindCanceled, shown && (kind != "" || r.Kind == parser.KindWebhookFailure):
		s.settleByProducts(r.Time)
		s.byProducts.explain(r.Time)
	case !shown || r.Level != parser.Error || r.Kind != parser.KindRoutine && r.Kind != parser.KindNotReady:
	case bytes.Contains(r.Text, []byte("context canceled")):
		// It says itself that its client left.
	case s.run.starting(r.Time) && (r.Kind == parser.KindNotReady || bytes.Contains(r.Text, []byte("Operation cannot be fulfilled"))):
		// The controllers of a healthy start race each other, and try again.
	case !s.byProducts.excused(r.Time):
		s.holdByProduct(r)
	}
}

func (b *byProducts) explain(now time.Time) {
	c := cause{now, byProductsEach}
	for ; c.left > 0 && b.size > 0 && near(b.at(b.size-1).at.Time.Time, now); c.left-- {
		b.size--
	}
	if c.left == 0 {
		return
	}
	if len(b.causes) == maxByProducts {
		b.causes = slices.Delete(b.causes, 0, maxByProducts/2)
	}
	b.causes = append(b.causes, c)
}

// excused uses up a part of the latest cause that has any left.
func (b *byProducts) excused(now time.Time) bool {
	for len(b.causes) > 0 {
		if c := &b.causes[len(b.causes)-1]; c.left > 0 && near(c.time, now) {
			c.left--
			return true
		}
		b.causes = b.causes[:len(b.causes)-1]
	}
	return false
}

func (s *source) holdByProduct(r *parser.Record) {
	b := s.byProducts
	if s.settleByProducts(r.Time); b.size == maxByProducts {
		s.countByProduct()
	}
	x := b.at(b.size)
	b.size++
	x.at, x.phase = s.evidence(r), s.run.phaseAt(r.Time)
	x.source = append(x.source[:0], r.Source[:min(len(r.Source), maxExcerptBytes)]...)
	// An excerpt needs no more than both ends.
	head := min(len(r.Text), maxExcerptBytes)
	x.text = append(append(x.text[:0], r.Text[:head]...), r.Text[max(head, len(r.Text)-maxExcerptBytes):]...)
}

// settleByProducts counts those that nothing from now on can explain.
func (s *source) settleByProducts(now time.Time) {
	for b := s.byProducts; b.size > 0 && !near(b.at(0).at.Time.Time, now); {
		s.countByProduct()
	}
}

func (s *source) countByProduct() {
	b := s.byProducts
	x := b.at(0)
	b.first, b.size = (b.first+1)%maxByProducts, b.size-1
	s.b.failures.unexplained.row(named(x.source), newMessage).addIn(x.phase, x.at, x.text)
}

func (s *source) endByProducts() {
	for s.byProducts.size > 0 {
		s.countByProduct()
	}
}
