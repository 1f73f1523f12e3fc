# shellcheck shell=bash
# The checks that .ci/run and .ci/full are made of. Each part installs and builds what it needs.

source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

# The cases of the conformance suite that are generated and checked.
zoo_cases=(--group core language vision sequence int8)

# Tracked and new files, less those deleted but not yet committed.
project_files() {
  git ls-files --cached --others --exclude-standard "$@" | grep -vxFf <(git ls-files --deleted)
}

# With --all, on every one of PyTorch's samples.
compare_operators() {
  step "PyTorch's operator samples, and the Python tests that need PyTorch"
  scripts/torch-python tests/operators/check_samples.py "$@"
  scripts/torch-python -m pytest -q --numprocesses "$(nproc)" tests/oracle
  scripts/torch-python tests/operators/compared.py
}

check_random_programs() {
  step "Random programs"
  scripts/torch-python tests/random_programs/check_programs.py --count 200 --jobs "$(nproc)"
}

generate_zoo() {
  step "Exporting conformance models with PyTorch"
  scripts/torch-python tests/conformance/make_zoo.py build/zoo "${zoo_cases[@]}" \
    --without torchaudio ${CI:+--no-skip}
}

# Once in a run: it takes minutes.
generate_whole_zoo() {
  [[ -z ${has_whole_zoo-} ]] || return 0
  generate_zoo
  step "Exporting the speech models with PyTorch 1.13"
  install_debian_packages torch-1.13
  /usr/bin/python3 tests/conformance/make_zoo.py build/zoo --only wav2vec2_small emformer
  has_whole_zoo=1
}

# Once in a run, too.
generate_pte_zoo() {
  [[ -z ${has_pte_zoo-} ]] || return 0
  step "Exporting conformance programs with ExecuTorch"
  scripts/torch-python tests/executorch/capture_networks.py
  scripts/peers-python tests/executorch/make_cases.py build/zoo_pte
  has_pte_zoo=1
}

check_cases() {
  step "Conformance $*"
  PYTHONPATH=build/release/python .venv/bin/python tests/conformance/check_zoo.py "$@"
}

check_zoo() {
  check_cases build/zoo "${zoo_cases[@]}" "$@"
}

part_lint() {
  install_debian_packages lint
  install_python_packages test lint
  step "clang-format"
  project_files '*.c' '*.cpp' '*.h' '*.java' | xargs clang-format --dry-run --Werror
  step "Includes between folders"
  project_files '*.cpp' '*.h' | xargs .venv/bin/python scripts/check_includes.py
  step "shellcheck"
  project_files scripts .ci | xargs grep -lE '^#(!.*| shellcheck shell=)bash' | xargs shellcheck
  step "ruff"
  .venv/bin/ruff check
  .venv/bin/ruff format --check
  step "The manual's links and names"
  .venv/bin/python -m pytest -q tests/docs/test_pages.py
  step "mypy"
  local torch_python
  torch_python=$(scripts/torch-python -c 'import sys; print(sys.executable)')
  project_files '*.py' '*.pyi' ':!tests' | xargs .venv/bin/mypy --python-executable "$torch_python"
}

part_unit() {
  scripts/test
}

part_tidy() {
  install_debian_packages lint
  build_release
  step "clang-tidy"
  .venv/bin/python scripts/tidy.py "$@"
}

part_operators() {
  build_release
  compare_operators --all
  step "Every layer of torch.nn, scripted and traced"
  scripts/torch-python -m pytest -q --numprocesses "$(nproc)" tests/operators
}

part_conformance() {
  build_release
  generate_whole_zoo
  check_random_programs
  step "Conversion"
  scripts/torch-python tests/conformance/check_conversion.py build/zoo "${zoo_cases[@]}"
  check_zoo --threads 1
  check_zoo --threads 2
  check_zoo --no-optimize
  check_zoo --runtime lite_run
  check_zoo --runtime lite_run --own-list
  local targets target
  targets=$(PYTHONPATH=build/release/python .venv/bin/python -c \
    'import litevm; print(*litevm.simd_targets()[1:])')
  for target in $targets; do
    check_zoo --simd "$target"
  done
}

part_executorch() {
  build_for_peers
  step "The Python tests that need ExecuTorch"
  scripts/peers-python -m pytest -q tests/executorch
  generate_pte_zoo
  check_cases build/zoo_pte --threads 1
  check_cases build/zoo_pte --threads 2
  check_cases build/zoo_pte --no-optimize
  check_cases build/zoo_pte --runtime lite_run --own-list
}

part_backends() {
  build_release
  generate_zoo
  local zoo_cases=(--group core vision)
  check_zoo --backend reference --timeout 600
  check_zoo --backend xnnpack --threads 1
  check_zoo --backend xnnpack --threads 2 --runtime lite_run
  step "Kernels that TVM compiles"
  install_python_packages tvm
  scripts/torch-python -m pytest -q tests/tvm
}

part_architectures() {
  build_release
  local zoo_cases=(--group architectures)
  generate_zoo
  check_zoo
}

build_sanitized() {
  install_debian_packages build sanitizers
  install_python_packages test
  step "Building with AddressSanitizer and UndefinedBehaviorSanitizer"
  cmake --preset asan --log-level=WARNING \
    -DLITEVM_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python"
  cmake --build --preset asan --parallel "$(nproc)"
}

part_sanitizers() {
  build_release
  build_sanitized
  ctest --preset asan --parallel "$(nproc)" --no-tests=error
  LITEVM_PROGRAM_DIR=build/asan/bin .venv/bin/python -m pytest -q tests/tools
  step "PyTorch's operator samples, and the tests in tests/oracle, under the sanitizers"
  # Python itself is not sanitized: it must load the runtime first, and it leaks by design.
  local sanitized=(env LITEVM_BUILD_DIR="$PWD/build/asan"
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0:quarantine_size_mb=32
    LITEVM_PRELOAD="$(clang++ -print-file-name="libclang_rt.asan-$(uname -m).so")" scripts/torch-python)
  "${sanitized[@]}" tests/operators/check_samples.py --all
  "${sanitized[@]}" -m pytest -q --numprocesses "$(nproc)" tests/oracle
  generate_whole_zoo
  local runner=(--runtime lite_run --program build/asan/bin/lite_run --timeout 600)
  check_zoo "${runner[@]}" --threads 2
  check_zoo "${runner[@]}" --no-optimize
  generate_pte_zoo
  check_cases build/zoo_pte "${runner[@]}" --threads 2
}

part_fuzz() {
  build_sanitized
  step "Damaged models under the sanitizers"
  LITEVM_DAMAGED_COPIES=10000 ctest --preset asan -R '^fuzz$' --no-tests=error
  scripts/fuzz 60
}

part_coverage() {
  build_release
  install_python_packages coverage
  generate_pte_zoo
  step "Building with line counts"
  configure_release -B build/coverage -DLITEVM_COVERAGE=ON \
    -DLITEVM_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python"
  cmake --build build/coverage --parallel "$(nproc)"
  find build/coverage -name '*.gcda' -delete
  ctest --test-dir build/coverage --parallel "$(nproc)" --no-tests=error --output-on-failure
  # That test limits the size of files, and would meet gcov's complaints in the output.
  LITEVM_BUILD_DIR=$PWD/build/coverage .venv/bin/python -m pytest -q tests/tools tests/python \
    -k 'not test_a_dump_that_cannot_be_written'
  check_cases build/zoo_pte --runtime lite_run --program build/coverage/bin/lite_run
  local lines=(.venv/bin/gcovr build/coverage --fail-under-line 90 --merge-lines)
  "${lines[@]}" --filter serializer/
  "${lines[@]}" --filter 'bytecode/(verifier|flow_graph)\.cpp'
}

part_benchmarks() {
  step "The benchmark, to see that it runs"
  scripts/benchmark --quick
  scripts/benchmark --quick --pte
  scripts/benchmark --quick --backends
}

part_package() {
  build_release
  .ci/package
  .ci/wheel
}

part_java() {
  build_release
  .ci/java
}

part_libtorch() {
  build_release
  .ci/libtorch
}

part_docs() {
  install_debian_packages build java
  configure_release -DLITEVM_BUILD_JAVA=ON
  build_release
  install_python_packages tvm
  scripts/peers-python -c '' # Installs it, if need be, outside a sample's time limit.
  step "The manual's commands and code"
  scripts/torch-python -m pytest -q --numprocesses "$(nproc)" tests/docs
}

part_selective() {
  build_release
  generate_whole_zoo
  generate_pte_zoo
  .ci/selective
}

part_arm() {
  build_release
  generate_whole_zoo
  .ci/arm
}

part_libcxx() {
  build_release
  generate_whole_zoo
  .ci/libcxx
}

# Threads share nothing that depends on the operators or the instruction set, so the build has few.
part_threads() {
  build_release
  install_debian_packages sanitizers
  step "Concurrent calls, cancellation and closing, under ThreadSanitizer"
  build/release/bin/lite_tool ops tests/fixtures/c/worker.ptl >build/threads.yaml
  cmake --preset tsan --log-level=WARNING -DLITEVM_SELECTED_OPS="$PWD/build/threads.yaml" \
    -DLITEVM_BUILD_TESTS=ON -DCMAKE_CXX_FLAGS="-fsanitize=thread -DHWY_COMPILE_ONLY_SCALAR"
  cmake --build --preset tsan --parallel "$(nproc)" --target test_c_threads
  # A library without the instrumentation would pass too.
  [[ $(nm --dynamic build/tsan/lib/liblitevm.so) == *__tsan_write* ]]
  ctest --preset tsan -R c_threads --repeat until-fail:5 --no-tests=error
}

part_fresh_user() {
  install_debian_packages fresh-user
  as_root unshare --mount --pid --fork .ci/fresh-user
}
