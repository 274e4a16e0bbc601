# The everyday commands. CMake and Ninja do the work, in build/.
PREFIX ?= /usr/local
RUN ?= build/demo
FUZZ_SECONDS ?= 60
NEEDS = scripts/install-packages.sh
CTEST = ctest --output-on-failure --no-tests=error --timeout 900 -j 2 --test-dir
UNITTEST = cd tests && python3 -B -m unittest -v

# $(call build,DIRECTORY,OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) && cmake --build $(1)

.PHONY: all demo install package dist test test-install test-dist test-clients test-firefox \
	test-fresh-debian lint bench bench-slow soak fuzz clean
.NOTPARALLEL:

all:
	@$(NEEDS) build
	@$(NEEDS) plugins || echo "Going on: only the compiler plugins need them."
	@$(call build,build)

demo: all
	@cmake --build build --target demo
	build/everycall count -o build/callgrind.out.demo -- $(RUN)

# Only some shells expand the ~ in PREFIX=~/.local.
install: all
	cmake --install build --prefix '$(patsubst ~/%,$(HOME)/%,$(PREFIX))'

package: all
	@$(NEEDS) package
	cd build && cpack

dist: all
	@cmake --build build --target dist

test:
	@$(NEEDS) build
	@$(NEEDS) plugins package test
	@$(call build,build,-DEVERYCALL_TESTS=ON)
	@$(call build,build/sanitized,-DEVERYCALL_TESTS=ON -DEVERYCALL_SANITIZE=ON)
	$(CTEST) build
	$(CTEST) build/sanitized
	@scripts/print-skips.sh build

test-install:
	@$(NEEDS) build
	@$(NEEDS) plugins package test
	$(UNITTEST) soak.test_install

test-dist: dist
	@$(NEEDS) roots
	$(UNITTEST) project.bare_roots

test-clients: all
	@$(NEEDS) clients
	python3 -B bench/clients.py --tool build/everycall

test-firefox: all
	@$(NEEDS) test firefox
	export EVERYCALL_BROWSER=firefox-esr; $(UNITTEST) view.test_viewer

test-fresh-debian:
	@$(NEEDS) fresh-debian
	scripts/test-fresh-debian.sh

# The build is only there for its warnings and symbols, so it has no debug information.
lint:
	@$(NEEDS) build
	@$(NEEDS) plugins lint
	@$(call build,build/lint,-DEVERYCALL_TESTS=ON -DEVERYCALL_WERROR=ON \
		-DCMAKE_C_FLAGS_RELWITHDEBINFO='-O2 -DNDEBUG')
	scripts/lint.sh build/lint

bench: all
	@$(NEEDS) bench
	bench/run.sh build/everycall $(STEPS)

bench-slow: all
	@$(NEEDS) bench
	bench/run.sh build/everycall slow

soak: all
	@$(NEEDS) package test bench soak
	$(UNITTEST) $(addprefix soak.,$(basename $(notdir $(wildcard tests/soak/test_*.py))))

fuzz:
	@$(NEEDS) build fuzz
	tests/fuzz/run.sh $(FUZZ_SECONDS)

clean:
	rm -rf build
