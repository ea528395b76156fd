# Shortcuts around CMake and pip. Each installs the Debian or Ubuntu packages that it lacks.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
VENV = build/venv/bin

BUILD_PACKAGES = gcc libc6-dev cmake ninja-build pkg-config libjansson-dev libyaml-dev
PYTHON_PACKAGES = python3-dev python3-venv
PEER_PACKAGES = g++ libthrust-dev libboost-dev ocl-icd-opencl-dev pocl-opencl-icd
TEST_PACKAGES = g++ libcmocka-dev pocl-opencl-icd oclgrind qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
	graphviz ccache
LINT_PACKAGES = clang-format clang-tidy libhwy-dev libmimalloc-dev libdnnl-dev libtbb-dev \
	gcc-aarch64-linux-gnu libc6-dev-arm64-cross
INSTALL_PACKAGES = git clang ccache
FUZZ_PACKAGES = clang libclang-rt-dev
# References for the audit. Older systems lack some, and the tests that need one are then skipped.
AUDIT_PACKAGES = llvm-19 chromium libbenchmark-dev

# The user's own table must not steer the tests or the benchmarks.
test test-c test-address test-thread test-neon test-python test-parsers bench: export RIFFLE_TUNING = none

# The wheel then takes its objects from the build that the C tests have made.
test-c test-python: export CMAKE_C_COMPILER_LAUNCHER = ccache
test-c test-python: export CC := $(CC)
test-python: export SKBUILD_CMAKE_DEFINE = RIFFLE_WERROR=ON

# $(call build,FOLDER,OPTIONS)
build = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(2) && cmake --build build/$(1) -j $(JOBS)
check = $(call build,$(1),-DRIFFLE_TESTS=ON -DRIFFLE_WERROR=ON $(2)) && \
	$(3) ctest --test-dir build/$(1) -j $(JOBS) --output-on-failure --no-tests=error
SANITIZED = -DCMAKE_BUILD_TYPE=Sanitized -DRIFFLE_CLI=OFF

.PHONY: all demo install test test-c test-address test-thread test-neon test-python lint bench
.PHONY: test-parsers test-install fuzz test-packages lint-tools python-tools python clean
.NOTPARALLEL:

all:
	@scripts/install-packages $(BUILD_PACKAGES)
	$(call build,release)

demo: all
	build/release/riffle info
	build/release/riffle bench

install: all
	cmake --install build/release --prefix $(PREFIX)
	@[ "$$(id -u)" != 0 ] || ldconfig

test: test-c test-address test-thread test-neon test-python test-parsers

test-packages:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

test-c: test-packages
	$(call check,release)

test-address: test-packages
	$(call check,address,$(SANITIZED) -DRIFFLE_CLI=ON -DRIFFLE_TEST_EFFORT=25 -DRIFFLE_TEST_DEVICES=opencl \
	    -DCMAKE_C_FLAGS="-O1 -g1 -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all",setarch -R)

# Older sanitizers cannot start under the address randomization of newer kernels.
test-thread: test-packages
	$(call check,thread,$(SANITIZED) -DRIFFLE_TEST_EFFORT=10 -DRIFFLE_TEST_DEVICES= \
	    -DCMAKE_C_FLAGS="-O1 -g1 -fsanitize=thread",setarch -R)

test-neon: test-packages
	$(call check,aarch64,--toolchain cmake/aarch64.cmake -DRIFFLE_CLI=OFF -DRIFFLE_UNIT_TESTS=OFF \
	    -DRIFFLE_TEST_EFFORT=25 -DRIFFLE_TEST_DEVICES=)

python-tools:
	@scripts/install-packages $(PYTHON_PACKAGES)
	test -x $(VENV)/pip || python3 -m venv build/venv
	$(VENV)/pip install -q --no-compile -r tests/requirements.txt

python: all python-tools
	$(VENV)/pip install -q --force-reinstall --no-deps .

test-python: test-packages python
	@for package in $(AUDIT_PACKAGES); do scripts/install-packages $$package || true; done
	$(VENV)/pip install -q --no-compile --no-cache-dir torch || echo "PyTorch did not install; its tests will be skipped"
	$(VENV)/pytest -q

# The command that test-address built, on all the files that the audit's tests feed it.
test-parsers: test-address test-python
	RIFFLE_COMMAND=$(CURDIR)/build/address/riffle ASAN_OPTIONS=exitcode=70 UBSAN_OPTIONS=exitcode=70 setarch -R \
	    $(VENV)/pytest -q tests/python/test_audit.py tests/python/test_audit_formats.py

# These two build the library anew, so `make test` leaves them out.
test-install: python-tools
	@scripts/install-packages $(BUILD_PACKAGES) $(INSTALL_PACKAGES)
	$(VENV)/pip install -q build
	$(VENV)/pytest -q tests/install

# What is found is left in build/fuzz. To repeat it, give that file to the target.
fuzz:
	@scripts/install-packages $(BUILD_PACKAGES) $(FUZZ_PACKAGES)
	$(call build,fuzz,-DCMAKE_C_COMPILER=clang -DRIFFLE_FUZZ=ON -DRIFFLE_WERROR=ON)
	for name in npy audit tuning; do mkdir -p build/fuzz/corpus/$$name && \
	    setarch -R build/fuzz/tests/fuzz/fuzz_$$name build/fuzz/corpus/$$name tests/fuzz/seeds/$$name \
	    -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=build/fuzz/$$name- || exit 1; done

lint-tools: python-tools
	@scripts/install-packages $(BUILD_PACKAGES) $(PEER_PACKAGES) $(LINT_PACKAGES)

lint: lint-tools
	scripts/lint

# Debian's Highway is too old to be the peer, so the peers come from conda-forge, through micromamba.
bench: python
	@scripts/install-packages $(PEER_PACKAGES) llvm-19
	$(VENV)/pip install -q --no-compile --no-cache-dir torch
	test -d build/peers || micromamba create -q -y -p $(CURDIR)/build/peers -c conda-forge libhwy=1.4 mimalloc=3 \
	    onednn=3.13 tbb-devel taskflow
	$(call build,bench,-DRIFFLE_BENCH=ON -DRIFFLE_CLI=OFF -DCMAKE_PREFIX_PATH=$(CURDIR)/build/peers)
	status=0; build/bench/bench/peers $(ONLY) || status=1; \
	    for script in audit binding pipelines sorted; do $(VENV)/python bench/$$script.py $(ONLY) || status=1; done; \
	    $(VENV)/python bench/planner.py $(PLANS) || status=1; exit $$status

clean:
	rm -rf build
