package parser

import "bytes"

var loginRules = []rule{
	{prefix: "Unable to authenticate the request", read: readLogin},
	{prefix: "oidc authenticator: initializing plugin", read: readIssuerFailure, continues: true},
	{prefix: "Failed to make webhook authenticator request: ", read: readAccessWebhook(FaultAuthenticationWebhook, ErrorAuthenticationWebhook)},
	{prefix: "Failed to make webhook authorizer request: ", read: readAccessWebhook(FaultAuthorizationWebhook, ErrorAuthorizationWebhook)},
}

func readAccessWebhook(fault FaultKind, counted ErrorKind) func(*Record, []byte) {
	return func(r *Record, cause []byte) {
		r.addFault(accessWebhookFault(fault, cause))
		if r.Kind = KindRoutine; webhookReason(cause) != WebhookCanceled {
			r.Kind, r.Error = KindError, counted
		}
	}
}

func accessWebhookFault(kind FaultKind, cause []byte) Fault {
	var host string
	if hasPrefix(cause, "Post ") {
		host = hostOf(cause)
	}
	return callFault(kind, host, cause)
}

// readIssuerFailure reads what is written every 10 s until an OIDC issuer has answered.
func readIssuerFailure(r *Record, cause []byte) {
	r.Kind = KindRoutine
	if !contains(cause, contextCanceled) {
		r.addFault(issuerFault(withoutEscapes(cause)))
	}
}

// issuerFault reads a failed call of an OIDC issuer. Unless the call itself has failed, the text is the issuer's.
func issuerFault(cause []byte) Fault {
	call := after(cause, "Get ")
	if call == nil {
		return Fault{Kind: FaultAuthenticationWebhook, Reason: issuerReason + inWords(WebhookBadResponse, nil)}
	}
	f := callFault(FaultAuthenticationWebhook, hostOf(call), call[len(firstWord(call)):])
	if f.Kind == FaultAuthenticationWebhook {
		f.Reason = issuerReason + f.Reason
	}
	return f
}

const issuerReason = "OIDC issuer: "

const invalidToken = "invalid bearer token"

// readLogin reads a list of what each authenticator had to say. Whatever else
// has gone wrong with a token, the list also says that it is invalid.
func readLogin(r *Record, rest []byte) {
	if r.Kind = KindRoutine; contains(rest, contextCanceled) {
		return
	}
	r.Kind, r.Error = KindError, ErrorAuthentication
	rest = withoutEscapes(rest)
	if contains(rest, "oidc: authenticator not initialized") {
		r.addFault(Fault{Kind: FaultAuthenticationWebhook, Reason: issuerReason + "not reached since the start"})
	} else if cause := after(rest, "failed to verify signature: fetching keys"); cause != nil {
		r.addFault(issuerFault(cause))
	} else if cause := webhookPartOf(rest); cause != nil {
		r.Kind, r.Error = KindErrorEcho, ErrorAuthenticationWebhook
		r.addFault(accessWebhookFault(FaultAuthenticationWebhook, cause))
	} else if f := faultIn(rest, true); f.Kind != "" {
		r.addFault(f)
	} else if reason := refusalOf(rest); reason != "" {
		r.addFault(Fault{FaultCredentials, upTo(after(rest, "verifying certificate SN="), ", "), reason})
	}
}

// webhookPartOf returns the token webhook's error among those of a login, or nil.
func webhookPartOf(errors []byte) []byte {
	detail := after(errors, invalidToken+", ")
	if post := bytes.Index(detail, []byte("Post ")); post == 0 || post > 0 && hasSuffix(detail[:post], ", ") {
		return detail[post:]
	}
	if hasPrefix(detail, "an error on the server") || hasPrefix(detail, "the server ") {
		return detail
	}
	return nil
}

// tokenProblems are tried in order.
var tokenProblems = []struct {
	reason  string
	phrases []string
}{
	{"token has expired", []string{"oken has expired", "token is expired"}},
	// The pod, Secret or service account that it is bound to is gone.
	{"token has been invalidated", []string{"has been invalidated", "has been deleted", notFound, "does not match"}},
	{"token signed by unknown key", []string{"error in cryptographic primitive", "failed to verify id token signature", "invalid signature", "no keys found"}},
	{"token is for another audience", []string{"token audiences", "expected audience"}},
	// The token could not be looked up, so nothing is known of it.
	{"", []string{"dial tcp"}},
	{invalidToken, []string{invalidToken}},
}

func refusalOf(errors []byte) string {
	// The front proxy's authenticator comes first, and knows no client's authority.
	if problem := certificateProblem(after(errors, "verifying certificate ")); problem != "" {
		return problem
	}
	if problem := certificateProblem(errors); problem != "" && !contains(errors, "oidc: ") {
		return problem
	}
	for _, problem := range tokenProblems {
		if containsAny(errors, problem.phrases...) {
			return problem.reason
		}
	}
	return "other"
}
