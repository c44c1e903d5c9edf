GOLANGCI_VERSION := v2.15.0
GOLANGCI := $(shell golangci-lint version 2>/dev/null | grep -Eq 'version v?2\.' && echo golangci-lint \
	|| echo .cache/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint)

# The packages whose goroutines share memory.
CONCURRENT := $(addprefix ./internal/,eventlog view engine decode httpapi) ./client ./topology ./test
# The test files behind the tag `full`.
TAGGED = $(shell grep -rl --include='*_test.go' --exclude-dir=.cache --exclude-dir=node_modules '^//go:build full' .)

# Where test/program looks. Under root PostgreSQL runs as nobody, who may not be able to enter this directory.
DEBIAN := $(if $(filter 0,$(shell id -u)),/var/cache/freshet-tests,.cache/debian)
# With package lists of its own, since the system's may be missing or stale, and only root can mend that.
APT := apt-get -qq -o Dir::State::Lists='$(CURDIR)/.cache/apt' -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=$(shell id -un)
APT_UPDATE := mkdir -p .cache/apt/partial && $(APT) update

.PHONY: build console demo test test-full programs faults limits soak fuzz dist test-dist race lint bench clean
.NOTPARALLEL:

build: console
	go build -o bin/freshet ./cmd/freshet

console: web/node_modules/.package-lock.json
	cd web && npm run --silent build -- --logLevel warn

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

dist: console
	packaging/archive.sh

test-dist:
	go test -tags slow -count=1 -timeout 30m -run TestArchive ./test/e2e

demo: build
	bin/freshet demo

test:
	go test ./...

# Adds the tests that read the public data sets in ../shared/data, and those that need other people's programs.
test-full: test programs build
	go test -tags full -timeout 30m -run "^($$(sed -n 's/^func \(Test[^(]*\)(.*/\1/p' $(TAGGED) | paste -sd'|' -))$$" $(sort $(dir $(TAGGED)))
	cd web && npm test

programs: test/e2e/testdata/drivers/node_modules/.package-lock.json \
	$(if $(wildcard /usr/lib/python3/dist-packages/psycopg),,$(DEBIAN)/python3-psycopg) \
	$(if $(shell command -v prometheus-alertmanager),,.cache/alertmanager) \
	$(if $(shell command -v initdb)$(wildcard /usr/lib/postgresql/*/bin/initdb),,$(DEBIAN)/postgresql) \
	$(if $(shell command -v mariadbd)$(wildcard /usr/sbin/mariadbd),,$(DEBIAN)/mariadb-server-core) \
	$(if $(shell command -v psql),,$(DEBIAN)/postgresql-client) \
	$(if $(shell command -v java),,$(DEBIAN)/default-jre-headless) \
	$(if $(wildcard /usr/share/java/postgresql.jar),,$(DEBIAN)/libpostgresql-jdbc-java) \
	$(if $(shell command -v weed),,$(DEBIAN)/seaweedfs/conda) \
	$(DEBIAN)/pyspark/conda \
	$(if $(shell command -v strace),,$(DEBIAN)/strace) \
	$(if $(shell command -v kcat),,$(DEBIAN)/kcat)

# A Debian package and what the system lacks for it, unpacked and not installed, which needs no root and starts no service.
# Links to /etc, by which Java finds its settings, are turned to the unpacked files.
$(DEBIAN)/%:
	$(APT_UPDATE)
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && $(APT) download $(ALSO) $$($(APT) -s --no-install-recommends install $* | awk '/^Inst /{print $$2}')
	cd $@.new && for package in *.deb; do dpkg -x $$package . && rm $$package || exit; done
	cd $@.new && find . -lname '/etc/*' -exec sh -c 'ln -sfnr ".$$(readlink "$$0")" "$$0"' {} ';'
	mv $@.new $@

# What Debian lacks comes from conda-forge.
$(DEBIAN)/%/conda:
	micromamba create --quiet --yes --prefix $(abspath $@) --override-channels --channel conda-forge $(or $(EXACTLY),$*) || { rm -rf $@; exit 1; }

# Only its jars and scripts are used, so it needs no Python.
$(DEBIAN)/pyspark/conda: EXACTLY = --no-deps pyspark=4.1.2

# The server's install script needs my_print_defaults beside it.
$(DEBIAN)/mariadb-server-core: ALSO = mariadb-client-core

# Python finds a library that is not installed only by the link that this package has.
$(DEBIAN)/python3-psycopg: ALSO = libpq-dev

# Alertmanager has the path of its templates built in, so that is changed to a relative one of the same length.
.cache/alertmanager:
	$(APT_UPDATE)
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && $(APT) download prometheus-alertmanager && dpkg -x *.deb . && rm *.deb
	LC_ALL=C sed -i 's|/usr/share/prometheus/|usr//share/prometheus/|g' $@.new/usr/bin/prometheus-alertmanager
	mv $@.new $@

# Tries every fault, where test-full tries one in seven.
faults: programs
	FRESHET_TEST_FAULTS=all go test -tags full -v -count=1 -timeout 30m -run 'TestEveryOperationFailsInTurn|TestPowerLoss' ./test

# Crowds a server that has 512 MiB with each kind of greed.
limits:
	go test -tags slow -v -count=1 -timeout 30m -run TestGreed ./test/e2e

soak:
	go test -tags slow -v -count=1 -timeout 0 -run TestSoak ./test/e2e

# An input that fails is saved under its package's testdata, where `make test` runs it.
FUZZTIME := 10m
fuzz:
	grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' internal | sed 's|/[^/]*:func||' | while read -r package name; do \
		go test ./$$package -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x || exit; done

race:
	go test -race -timeout 30m $(CONCURRENT)

lint: $(filter .cache/%,$(GOLANGCI)) web/node_modules/.package-lock.json
	go vet -tags full,slow ./...
	$(GOLANGCI) run --build-tags full,slow
	cd web && npm run --silent lint

.cache/golangci-lint-%/golangci-lint:
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

# Arguments go in BENCH, as in: make bench BENCH=-help
bench: build
	go run ./bench $(BENCH)

clean:
	rm -rf bin dist test/e2e/testdata/drivers/node_modules web/node_modules web/dist/console .cache $(DEBIAN)
