# The everyday commands. CMake and Ninja do the work, in build/.
PREFIX ?= /usr/local
RUN ?= build/demo
NEEDS = scripts/install-packages.sh
CTEST = ctest --output-on-failure --no-tests=error --timeout 600 -j 2 --test-dir

# $(call build,DIRECTORY,OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) && cmake --build $(1)

.PHONY: all demo test lint bench soak install clean
.NOTPARALLEL:

all:
	@$(NEEDS) build
	@$(call build,build)

demo: all
	@cmake --build build --target demo
	build/everycall count -o build/callgrind.out.demo -- $(RUN)

test:
	@$(NEEDS) build test
	@$(call build,build,-DEVERYCALL_TESTS=ON)
	@$(call build,build/sanitized,-DEVERYCALL_TESTS=ON -DEVERYCALL_SANITIZE=ON)
	$(CTEST) build/sanitized -E 'translation|small-cache'
	$(CTEST) build
	@scripts/print-skips.sh build

lint:
	@$(NEEDS) build lint
	@$(call build,build/lint,-DEVERYCALL_TESTS=ON -DEVERYCALL_WERROR=ON)
	scripts/lint.sh

bench: all
	@$(NEEDS) bench
	bench/run.sh build/everycall

soak: all
	@$(NEEDS) test bench soak
	cd tests && python3 -B -m unittest -v soak

install: all
	cmake --install build --prefix '$(PREFIX)'

clean:
	rm -rf build
