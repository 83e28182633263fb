package harness

import (
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// relay passes connections on to a target, and holds every byte for a delay.
type relay struct {
	address string
	delay   atomic.Int64
}

func startRelay(t testing.TB, target string) *relay {
	t.Helper()
	r := &relay{address: FreeAddress(t)}
	listener, err := net.Listen("tcp", r.address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			callee, err := net.Dial("tcp", target)
			if err != nil {
				_ = caller.Close()
				continue
			}
			go r.carry(caller, callee)
			go r.carry(callee, caller)
		}
	}()
	return r
}

func (r *relay) carry(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 4096)
	go func() {
		defer to.Close()
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			if _, err := to.Write(p.data); err != nil {
				_ = from.Close()
			}
		}
	}()
	defer close(underWay)
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		underWay <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(time.Duration(r.delay.Load()))}
	}
}
