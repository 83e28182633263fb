package collector

import (
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// BenchmarkPipeline is parser, analysis and counting together:
//
//	go test -run '^$' -bench Pipeline ./collector
func BenchmarkPipeline(b *testing.B) {
	for _, input := range testlog.BenchInputs(b) {
		b.Run("input="+input.Name, func(b *testing.B) {
			p := parser.New(New(Options{}).open(), parser.Options{Written: testlog.Written})
			b.SetBytes(int64(len(input.Text)))
			b.ReportAllocs()
			for b.Loop() {
				_, _ = p.Write(input.Text)
			}
		})
	}
}
