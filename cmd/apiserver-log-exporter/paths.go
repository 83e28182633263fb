package main

import (
	"errors"
	"strings"
)

// kingpin takes a lone dash for an empty flag, so it passes through in disguise. No argument can hold a NUL.
const disguisedDash = "\x00-"

func protectDashes(args []string) []string {
	var protected []string
	for _, arg := range args {
		switch last := len(protected) - 1; {
		case arg != "-":
			protected = append(protected, arg)
		case last >= 0 && strings.HasPrefix(protected[last], "--") && len(protected[last]) > 2 && !strings.Contains(protected[last], "="):
			protected[last] += "=-"
		default:
			protected = append(protected, disguisedDash)
		}
	}
	return protected
}

// paths is a repeatable kingpin value.
type paths []string

func (p *paths) Set(path string) error {
	if path == "" {
		return errors.New("a path is empty")
	}
	*p = append(*p, strings.TrimPrefix(path, "\x00"))
	return nil
}

func (p *paths) String() string { return strings.Join(*p, ", ") }

func (*paths) IsCumulative() bool { return true }
