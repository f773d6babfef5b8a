# Each target installs what it is missing. CUDA is used if nvcc is there; CUDA=OFF leaves it out.
BUILD ?= build
CUDA ?= ON
# This machine's card, or else the oldest supported one, whose PTX also runs on all newer ones.
CUDA_ARCH ?= $(or $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -Em1 '^[0-9]+\.[0-9]$$' | tr -d .),75)
JOBS ?= $(shell nproc)
CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DMILLWATCH_CUDA=$(CUDA) -DCMAKE_CUDA_ARCHITECTURES='$(CUDA_ARCH)'

.PHONY: all demo test test-full bench format clean build-tests

all:
	@deploy/install-packages build
	@$(CONFIGURE)
	@cmake --build $(BUILD) -j $(JOBS) --target millwatch

demo: all
	@$(BUILD)/millwatch demo

build-tests:
	@deploy/install-packages build test
	@$(CONFIGURE) -DMILLWATCH_TESTS=ON
	@cmake --build $(BUILD) -j $(JOBS)

test: build-tests
	@.ci/lint $(BUILD) changed
	@ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error

test-full: build-tests
	@.ci/lint $(BUILD) all
	@ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error
	@$(MAKE) BUILD=$(BUILD)/without-cuda CUDA=OFF all
	@$(BUILD)/without-cuda/millwatch demo --speed 1e9

bench: build-tests
	@$(BUILD)/millwatch-bench

format:
	@git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.cuh' '*.proto' | xargs -0 clang-format-19 -i

clean:
	rm -rf $(BUILD)
