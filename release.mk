# Images and releases. The steps are in docs/install.md and CONTRIBUTING.md.

native_platform := linux/$(shell uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')

IMAGE          ?= localhost/apiserver-log-exporter:dev
IMAGE_PLATFORM ?= $(native_platform)
IMAGE_ARCHIVE  ?= bin/apiserver-log-exporter-image.tar
IMAGE_TOOL     ?= $(firstword $(foreach tool,buildah podman docker,$(if $(shell command -v $(tool)),$(tool))))
IMAGE_FLAGS    ?=

REGISTRY := ghcr.io/apiserverlogexporter
VERSION  ?= $(patsubst v%,%,$(shell git describe --tags --always --dirty 2>/dev/null))
REVISION ?= $(shell git rev-parse HEAD 2>/dev/null)
BRANCH   ?= $(shell git rev-parse --abbrev-ref HEAD 2>/dev/null)

goreleaser = tools=$$(scripts/install-tools release) && PATH=$$tools:$$PATH goreleaser

.PHONY: image chart snapshot release publish

# BUILDPLATFORM is spelt out because buildah 1.28 would set it to the target's platform.
image: ## Build the container image, and save it as an archive that a node can import.
	$(if $(IMAGE_TOOL),,$(error building the image needs buildah, podman or docker))
	$(IMAGE_TOOL) build --platform $(IMAGE_PLATFORM) --build-arg BUILDPLATFORM=$(native_platform) --tag $(IMAGE) \
		--build-arg VERSION=$(VERSION) --build-arg REVISION=$(REVISION) --build-arg BRANCH=$(BRANCH) \
		$(if $(GO_IMAGE),--build-arg GO_IMAGE=$(GO_IMAGE)) $(IMAGE_FLAGS) .
	mkdir -p $(dir $(IMAGE_ARCHIVE))
	rm -f $(IMAGE_ARCHIVE)
	$(IMAGE_TOOL) $(if $(filter %buildah,$(IMAGE_TOOL)),push $(IMAGE) docker-archive:$(IMAGE_ARCHIVE):$(IMAGE),save --output $(IMAGE_ARCHIVE) $(IMAGE))

chart: ## Package the chart into bin/. Its default image is the one of the same version.
	helm package deploy/helm/apiserver-log-exporter --version $(VERSION) --app-version $(VERSION) --destination bin

snapshot: ## Build the archives and debs into dist/, and publish nothing.
	$(goreleaser) release --clean --snapshot

release: ## Build the tagged commit and upload it as a draft GitHub release.
	$(goreleaser) release --clean $(RELEASE_FLAGS)

publish: chart ## Push the image for both platforms, and then the chart that names it.
	docker buildx build --push --platform linux/amd64,linux/arm64 --tag $(REGISTRY)/apiserver-log-exporter:$(VERSION) \
		--build-arg VERSION=$(VERSION) --build-arg REVISION=$(REVISION) --build-arg BRANCH=$(BRANCH) .
	helm push bin/apiserver-log-exporter-$(VERSION).tgz oci://$(REGISTRY)/charts
