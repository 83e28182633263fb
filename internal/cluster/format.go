package cluster

import (
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

const (
	// Path is where peers ask. A reply is a sequence in CBOR, which costs a quarter of what JSON does to read: a header, and then blocks.
	Path = "/api/v1/signals"
	// version changes when an older exporter would misread a reply. The names of the fields of header and signal.Block are a part of it.
	version = 2
	// keyHeader offers a peer the key of the stand-ins.
	keyHeader = "Stand-In-Key"
)

type header struct {
	Version   int
	Node, Run string
	Now       signal.Moment
	// First is the number, within the Run, of the first block that follows.
	First            int
	Blind, KeyDigest string
	Incidents        []incidents.Outline
}

// A log's words need not be UTF-8, and are cleaned where they are shown. Only options out of their range would fail.
var decoding, _ = cbor.DecOptions{MaxArrayElements: maxCells, UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// decode returns the whole blocks that a reply begins with, up to maxCells. What is cut off is asked for next.
func decode(reply []byte) (h header, blocks []signal.Block, cells int, err error) {
	if reply, err = decoding.UnmarshalFirst(reply, &h); err != nil || h.Version != version || h.Node == "" {
		return h, nil, 0, fmt.Errorf("it does not speak version %d of the peers' format", version)
	}
	for len(reply) > 0 && cells < maxCells {
		var b signal.Block
		if reply, err = decoding.UnmarshalFirst(reply, &b); err != nil {
			break
		}
		blocks, cells = append(blocks, b), cells+max(len(b.Cells), 1)
	}
	if len(blocks) == 0 && err != nil {
		return h, nil, maxCells, errors.New("its signals cannot be read")
	}
	return h, blocks, cells, nil
}
