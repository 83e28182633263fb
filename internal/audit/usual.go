package audit

// readUsual opens an event, reads its members for as long as they are in the
// apiserver's own order and spelling, and reports whether more follow. To compare
// a name takes a fraction of the time that it takes to find its end and look it up.
func (d *Decoder) readUsual() (more bool) {
	e, s := &d.event, &d.scanner
	if !s.take(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"`) {
		return s.open('{')
	}
	s.restOfString()
	if s.take(`,"auditID":"`) {
		e.ID = s.restOfString()
	}
	if s.take(`,"stage":"`) {
		e.Stage = stageOf(s.restOfString())
	}
	if s.take(`,"requestURI":"`) {
		e.URI = s.restOfString()
	}
	if s.take(`,"verb":"`) {
		e.Verb = s.restOfString()
	}
	if s.take(`,"user":{"username":"`) {
		e.readUsualUser(s)
	}
	if s.take(`,"sourceIPs":["`) {
		e.SourceIP = s.restOfString()
		e.readSourceIPs(s, s.more())
	}
	if s.take(`,"userAgent":"`) {
		e.UserAgent = s.restOfString()
	}
	if s.take(`,"objectRef":{"resource":"`) {
		e.readUsualObjectRef(s)
	}
	if s.take(`,"responseStatus":{"metadata":{},`) {
		if s.take(`"code":200}`) {
			e.Code = 200
		} else {
			e.readStatus(s, true)
		}
	}
	if s.take(`,"requestReceivedTimestamp":"`) {
		e.Received = d.clock.read(s.restOfString())
	}
	if s.take(`,"stageTimestamp":"`) {
		e.Time = d.clock.read(s.restOfString())
	}
	if s.take(`,"annotations":{"authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":"`) {
		e.Authorized = s.skipRestOfString()
		e.readAnnotations(s, s.more())
	}
	return s.more()
}

func (e *Event) readUsualUser(s *scanner) {
	e.Username = s.restOfString()
	if s.take(`,"uid":"`) {
		s.restOfString()
	}
	if s.take(`,"groups":["`) {
		for more := true; more; more = s.take(`,"`) {
			e.Master = string(s.restOfString()) == masters || e.Master
		}
		if !s.take(`]`) {
			s.fail()
		}
	}
	e.readUser(s, s.more())
}

func (e *Event) readUsualObjectRef(s *scanner) {
	e.Resource = s.restOfString()
	if s.take(`,"namespace":"`) {
		e.Namespace = s.restOfString()
	}
	if s.take(`,"name":"`) {
		e.Name = s.restOfString()
	}
	if s.take(`,"apiGroup":"`) {
		e.Group = s.restOfString()
	}
	if s.take(`,"apiVersion":"`) {
		e.Version = s.restOfString()
	}
	e.readObjectRef(s, s.more())
}
