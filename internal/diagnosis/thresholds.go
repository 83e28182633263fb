package diagnosis

import "time"

// Every number that the detector, the rules and the tracker go by, with its reason. Those of stated failures are in the catalogue.

// The window.
const (
	// step is how far the window slides, and how far it looks ahead: a request is logged at its end, and times out after a minute.
	step = time.Minute
	// memory is how far back the minutes are kept that show what is usual, and who began to fill etcd.
	memory = 2 * time.Hour
	// usualTime before some trouble shows what a client usually does, and which changes may bear on it.
	usualTime = 10 * time.Minute
	// maxWaiting cells take about 7 MB. Past that the oldest are judged, without waiting for other logs.
	maxWaiting = 20_000
	// maxNames of one kind are judged one by one in a window, and maxOpen and maxClosed incidents are kept.
	maxNames, maxOpen, maxClosed = 20, 300, 1000
)

// The detector.
const (
	// A slow request weighs the seconds that it took past the objective, and slowWeight for being slow at all.
	slowWeight = 0.1
	// leastUsual weight a second is twice that of an ordinary large cluster, where one request a second is slow but within the objective.
	leastUsual = 0.2
	// promised is the share of requests that Kubernetes allows to miss the objective, and mostSlow the share that may be slow within it.
	promised, mostSlow = 0.01, 0.05
	// lostTime beyond the usual makes slowness an incident. Two or three stray requests stay below it.
	lostTime = 5
	// storageFailure weighs a failed call of the datastore so that three make an incident.
	storageFailure = 2.5
	// usualMinutes before the window are the baseline.
	usualMinutes = 30
	// several signs are no stray line.
	several = 3
)

// Times.
const (
	// slack is how far apart two logs may date the same moment.
	slack = 2 * time.Second
	// brief harm is over before a client's second try, and queues drain within as long.
	brief = 5 * time.Second
	// renewDeadline is how long a leader tries to renew its lease before it exits.
	renewDeadline = 10 * time.Second
	// listObjective is the longest that Kubernetes means even its largest list to take, and the longest timeout of a webhook.
	listObjective = 29.5
	// closeBy is the pause that ends a spell of slowness. A member of etcd restarts within it.
	closeBy = 15 * time.Second
	// probed is over the 30 s at which a lost peer, or a dead server, is tried at the slowest.
	probed = 35 * time.Second
	// planned is how long an apiserver may take to be back after an orderly stop, as when its new image is pulled.
	planned = 2 * time.Minute
	// usualPause ends a spell of failures. It is longer than most retries wait.
	usualPause = 3 * time.Minute
	// verySlowWithin is the time over which APIServerLogEtcdVerySlow counts.
	verySlowWithin = 3 * time.Minute
	// compaction is a little over the five minutes at which even a quiet etcd logs one.
	compaction = 6 * time.Minute
	// comesBack is a little more than a controller waits before it tries again what has always failed. A fault that is back within it is the same incident.
	comesBack = 18 * time.Minute
	// OthersShowWithin is how long a cause that is found by ruling others out is held back from the metric.
	OthersShowWithin = 12 * time.Second
	// leastQuiet is how long after its last sign an incident counts as going on.
	leastQuiet = 20 * time.Second
)

// Load, in requests a second.
const (
	// sharply is how many times its usual rate a client must reach to have changed. Ordinary load swings by less.
	sharply = 3
	// floodRate is twice what a Go client sends unless it is told otherwise. Without queues to show for it, a flood must be greater than any controller's.
	floodRate, greatFlood = 10, 50
	// steadyWatches, and steadyWrites to one object, are far more than an informer or the busiest lease needs.
	steadyWatches, steadyWrites = 1.5, 5
	// A loop makes so many writes beyond those. A controller reports the progress of a large rollout hundreds of times.
	loopWrites, progressWrites = 150, 3000
)

// The resolver weighs the harm that a candidate accounts for by how well its cause is shown.
const (
	stated   fit = 1
	shown    fit = 0.8
	inferred fit = 0.6
	vague    fit = 0.3
	// closeSecond is the share of the winner's score from which another answer is worth naming.
	closeSecond = 0.85
)

// An incident is critical if so many requests failed, or so many were slow.
const manyFailed, manySlow = 5, 100
