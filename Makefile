# Each target installs what it is missing. CUDA is used if nvcc is there; CUDA=OFF leaves it out.
BUILD ?= build
CUDA ?= ON
# This machine's card, or else the oldest supported one, whose PTX also runs on all newer ones.
CUDA_ARCH ?= $(or $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -Em1 '^[0-9]+\.[0-9]$$' | tr -d .),75)
FUZZ_SECONDS ?= 600
JOBS ?= $(shell nproc)
CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DMILLWATCH_CUDA=$(CUDA) -DCMAKE_CUDA_ARCHITECTURES='$(CUDA_ARCH)'

.PHONY: all demo package test test-full test-clean-root test-sanitizers fuzz bench format clean build-tests build-bench

all:
	@deploy/install-packages build
	@$(CONFIGURE)
	@cmake --build $(BUILD) -j $(JOBS) --target millwatch

demo: all
	@$(BUILD)/millwatch demo

# For every card: those from 8.0 on have faster kernels of their own.
package: CUDA_ARCH = 75;80
package: all
	@deploy/install-packages package
	@cd $(BUILD) && rm -f millwatch_*.deb && cpack

build-tests:
	@deploy/install-packages build test
	@tests/peers/install $(BUILD)
	@$(CONFIGURE) -DMILLWATCH_TESTS=ON
	@cmake --build $(BUILD) -j $(JOBS)

build-bench: build-tests
	@cmake --build $(BUILD) -j $(JOBS) --target millwatch-bench millwatch-load

test: build-tests
	@.ci/lint $(BUILD) changed
	@ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error

test-full: build-bench
	@.ci/lint $(BUILD) all
	@ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error
	@$(MAKE) BUILD=$(BUILD)/without-cuda CUDA=OFF all
	@$(BUILD)/without-cuda/millwatch demo --speed 1e9
	@MILLWATCH_KILLS=200 $(BUILD)/millwatch-tests --gtest_filter='Crash.Kills*'
	@$(MAKE) test-clean-root test-sanitizers fuzz

# It needs root.
test-clean-root: package
	@deploy/install-packages clean-root
	@tests/clean-root package $(BUILD)/millwatch_*.deb
	@tests/clean-root source

SANITIZED = cmake -S . -G Ninja --log-level=WARNING -DMILLWATCH_CUDA=OFF -DMILLWATCH_TESTS=ON

test-sanitizers:
	@deploy/install-packages build test
	@tests/peers/install $(BUILD)-asan
	@$(SANITIZED) -B $(BUILD)-asan -DMILLWATCH_SANITIZE=address,undefined
	@cmake --build $(BUILD)-asan -j $(JOBS) --target millwatch-tests
	@ctest --test-dir $(BUILD)-asan -j $(JOBS) --output-on-failure --no-tests=error
	@$(SANITIZED) -B $(BUILD)-tsan -DMILLWATCH_SANITIZE=thread
	@cmake --build $(BUILD)-tsan -j $(JOBS) --target millwatch-e2e-tests
	@TSAN_OPTIONS=suppressions=$(CURDIR)/tests/support/tsan.supp $(BUILD)-tsan/millwatch-e2e-tests

fuzz:
	@deploy/install-packages build test fuzz
	@CC=clang-19 CXX=clang++-19 cmake -S . -B $(BUILD)-fuzz -G Ninja --log-level=WARNING -DMILLWATCH_CUDA=OFF \
	  -DMILLWATCH_FUZZ=ON -DMILLWATCH_SANITIZE=address,undefined
	@cmake --build $(BUILD)-fuzz -j $(JOBS) --target image-fuzzer lines-fuzzer message-fuzzer model-fuzzer \
	  payload-fuzzer recording-fuzzer settings-fuzzer table-fuzzer
	@tests/fuzz/run $(BUILD)-fuzz $(FUZZ_SECONDS)

bench: build-bench
	@$(BUILD)/millwatch-bench

format:
	@git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.proto' | xargs -0 clang-format-19 -i
	@daemon/web/console/check $(BUILD) format

clean:
	rm -rf $(BUILD) $(BUILD)-asan $(BUILD)-tsan $(BUILD)-fuzz
