// Package render writes a report as text, JSON or a page. It neither counts nor judges.
package render

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// view lets this package give methods to the model.
type view struct{ *report.Report }

// JSON writes the report with every row that was kept.
func JSON(out io.Writer, r *report.Report) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return err
	}
	_, err := out.Write(bytes.ReplaceAll(text.Bytes(), []byte(wording.Nbsp), []byte{' '}))
	return err
}
