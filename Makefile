# The product's module first; the others keep development tools out of its go.mod.
MODULES := . dashboards/generator e2e
FUZZTIME ?= 2m

.PHONY: build test race lint vet e2e generate bench fuzz

build:
	CGO_ENABLED=0 go build -trimpath ./cmd/apiserver-log-exporter

test:
	go test ./...

# The packages that are left out start no goroutine and take no lock. The commands' tests run them under the detector.
# The tests that are left out read much on one goroutine, or run the built binary. `make test` runs them all.
race:
	go test -race -skip 'Test(ReportHasTheNumbers|AHeavyHitter|MetricsNamesWhat|RedactionChanges|TotalsSurviveBeingKilled|Bombs|NoClientHeader|EveryLogGives|CapturesGive|TablesHold|FollowedLogsGive|AnyWindow|AnAuditLogThatComes|OneIncidentTakes|PlantedNamesStayOutOfRedacted|OneClientOr|OneStamp)' \
		$$(go list ./... | grep -vE '/(parser|frame|frame/export|decode|audit|etcdlog|analysis|signal|tables|diagnosis|report)$$')

# golangci-lint caches findings with their absolute paths, so a cache that two checkouts share reports the other's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	tools=$$(scripts/install-tools lint) && export PATH="$$tools:$$PATH" && actionlint && \
	for module in $(MODULES); do (cd $$module && golangci-lint run ./...) || exit; done

vet:
	for module in $(MODULES); do go vet -C $$module ./... || exit; done

e2e:
	go test -C dashboards/generator ./...
	e2e/run

# Rewrites the golden files, the generated pages in docs/, and the dashboards.
generate:
	UPDATE=1 go test ./cmd/... ./collector ./internal/catalog ./internal/decode ./internal/report
	go run -C dashboards/generator .

bench: build
	tools=$$(scripts/install-tools bench) && PATH="$$tools:$$PATH" go run ./bench ./apiserver-log-exporter

# Go fuzzes one target of one package at a time. Each gets FUZZTIME.
fuzz:
	for package in $$(go list ./...); do \
		targets=$$(go test -list '^Fuzz' $$package) || exit; \
		for target in $$(echo "$$targets" | grep '^Fuzz'); do \
			echo "== $$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$package || exit; \
		done; done

include release.mk
