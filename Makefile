VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
IMAGE ?= localhost/upgrade-auditor:dev
# docker, podman or buildah
CONTAINER_TOOL ?= docker
IMAGE_FLAGS ?=
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BENCH ?= .
BENCH_FLAGS ?=

GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build demo tools test lint generate image dist bench test-cases-live soak clean

build:
	$(GO_BUILD) -o bin/upgrade-auditor ./cmd/upgrade-auditor

demo: build
	bin/upgrade-auditor demo

tools:
	tools/install

# -count=1: the test cache cannot see the sources of a binary that a test builds.
test: tools
	go test -race -count=1 -timeout 20m ./...

lint:
	tools/install lint
	go vet ./...
	.tools/bin/golangci-lint run

generate:
	tools/install helm
	go generate ./...

image:
	$(CONTAINER_TOOL) build --build-arg VERSION=$(VERSION) --tag $(IMAGE) $(IMAGE_FLAGS) .

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=upgrade-auditor_$(VERSION)_$${os}_$${arch}; \
		GOOS=$$os GOARCH=$$arch $(GO_BUILD) -o dist/$$name/upgrade-auditor ./cmd/upgrade-auditor; \
		git ls-files README.md LICENSE docs deploy 'dashboards/*.json' ':!*.go' ':!*/testdata/*' \
			| tar -cf - -T - | tar -xf - -C dist/$$name; \
		tar -czf dist/$$name.tar.gz -C dist $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > checksums.txt

bench: build tools
	go test ./bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 3h -args $(BENCH_FLAGS)

test-cases-live: tools
	ALL_CASES=1 go test -count=1 -timeout 60m -run TestCasesOnServer ./e2e

soak: tools
	SOAK=20m go test -count=1 -timeout 30m -run TestSoak ./e2e/faults

clean:
	rm -rf bin dist
