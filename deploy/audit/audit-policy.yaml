# Records who asked for what, and no request's or response's body.
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: None
    nonResourceURLs: ["/healthz*", "/livez*", "/readyz*"]
  # A list is also logged as it arrives, since one that takes all of the apiserver's memory never ends.
  - level: Metadata
    verbs: [list]
  # ResponseStarted stays, as it is all that a 401 leaves.
  - level: Metadata
    omitStages: [RequestReceived]
