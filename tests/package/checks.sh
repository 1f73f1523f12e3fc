# shellcheck shell=bash
# Checks of a litevm that has been built or installed. They work in $scratch, outside the checkout.

source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r examples "$scratch"

fail() {
  echo "$*" >&2
  exit 1
}

# With it, another build has the commands of build/release, and ccache has every object already.
werror_of_release() {
  echo "-D$(grep ^LITEVM_WERROR: build/release/CMakeCache.txt)"
}

# check_programs PREFIX
check_programs() {
  local prefix=$1 libraries
  (
    cd "$scratch/examples" || exit
    "$prefix/bin/lite_run" digits/digits.ptl forward digits/sample.png --top 3
    "$prefix/bin/lite_tool" verify digits/digits.ptl
  )
  libraries=$(find "$prefix" -type f \( -name 'lite_*' -o -name 'liblitevm.so*' -o \
    -path '*/litevm/*.so' \) -exec ldd {} +)
  if grep -E 'libtorch|libc10|libhwy|not found' <<<"$libraries"; then
    fail "$prefix needs the libraries above, which it must not"
  fi
}

# check_shared_library LIBRARY REGEX: what it exports, which must all match, and its segments.
check_shared_library() {
  local library=$1 ours=$2 exports alignments
  exports=$(nm --dynamic --defined-only --demangle --format=just-symbols "$library")
  [[ -n $exports ]] || fail "$library exports nothing"
  if grep -vE "$ours" <<<"$exports"; then
    fail "$library exports the symbols above, which are not ours"
  fi
  alignments=$(readelf --segments --wide "$library" | awk '$1 == "LOAD" { print $NF }' | sort -u)
  [[ $alignments == 0x4000 ]] || fail "$library has segments aligned to $alignments, not 16 KB"
}

check_liblitevm() {
  check_shared_library "$1" '^(litevm_|((typeinfo|typeinfo name|vtable) for )?litevm::)'
}

# check_output EXAMPLE PROGRAM: on the example's own model, or else the digits.
check_output() {
  local folder=$scratch/examples/$1 program=$2 models
  models=("$folder"/*.pt[le])
  [[ -f ${models[0]} ]] || models=("$scratch/examples/digits/digits.ptl")
  "$program" "${models[0]}" | diff "$folder/expected.txt" - ||
    fail "$program did not print examples/$1/expected.txt"
}

# check_find_package PREFIX EXAMPLE
check_find_package() {
  local prefix=$1 example=$2 build
  build=$(mktemp -d -p "$scratch")
  cmake -S "$scratch/examples/$example" -B "$build" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$build/bin" >/dev/null
  cmake --build "$build" -- --quiet
  check_output "$example" "$build"/bin/*
}

# check_pkg_config PREFIX EXAMPLE [PKG_CONFIG_OPTION]
check_pkg_config() {
  local prefix=$1 example=$2 flags
  local sources=("$scratch/examples/$example"/*.c) compiler=("${CC:-cc}")
  if [[ ! -f ${sources[0]} ]]; then
    sources=("$scratch/examples/$example"/*.cpp)
    compiler=("${CXX:-c++}" -std=c++20)
  fi
  read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs "${@:3}" litevm)
  "${compiler[@]}" "${sources[@]}" "${flags[@]}" -o "$scratch/by-pkg-config"
  LD_LIBRARY_PATH=$prefix/lib check_output "$example" "$scratch/by-pkg-config"
}
