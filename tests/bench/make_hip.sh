#!/usr/bin/env bash
# usage: make_hip.sh FOLDER [CPU...]
#
# Writes HIP and OpenMP device code as FOLDER/CPU/NAME.ll, as clang hands it to its back end, and leaves the sources in
# FOLDER/src. It needs micromamba, and takes half a minute for each processor. The libraries are unpacked in
# build/hip-libraries, not installed.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${1:?usage: make_hip.sh FOLDER [CPU...]}/src"
out=$(cd "$1" && pwd) cache=$root/build/hip-libraries
shift
[ $# != 0 ] || set -- gfx90a gfx942 gfx1100
cpus=("$@")
"$root/.ci/install" clang-19 clang-22 llvm-19 lld-19 binutils g++

if [ ! -e "$cache/hip6.h" ]; then
    rm -rf "$cache"
    mkdir -p "$cache"
    (cd "$cache" && apt-get -qq download libamdhip64-dev librocprim-dev librocrand-dev libeigen3-dev libomp-19-dev)
    for package in "$cache"/*.deb; do dpkg --extract "$package" "$cache"; done
    micromamba create --quiet --yes --prefix "$cache/conda" --channel conda-forge --no-deps \
        rocm-device-libs=6.4.3 hip-runtime-amd=6.3.3
    # HIP 6's device header is a string inside hipRTC.
    hiprtc=$cache/conda/lib/libhiprtc-builtins.so
    address() { nm -D "$hiprtc" | awk -v name="$1" '$3 == name { print "0x" $1 }'; }
    start=$(address __hipRTC_header) end=$(address __hipRTC_header_size)
    head -c $((end)) "$hiprtc" | tail -c +$((start + 1)) | tr -d '\0' >"$cache/hip6.h"
fi

# What HIP 5.2's headers expect of a compiler and a device library of their own age.
cat >"$out/src/hip5.h" <<'E'
#include <hip/hip_runtime.h>
#if __clang_major__ > 19
#define __llvm_amdgcn_rcp_f16(x) (_Float16(1) / (x))
#define __llvm_amdgcn_rcp_2f16(x) (_Float16(1) / __half2_raw(x).data)
#endif
#define FENCE(scope) (order == __ATOMIC_ACQUIRE ? __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope) : \
    order == __ATOMIC_RELEASE ? __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope) : __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope))
extern "C" __device__ __forceinline__ void __atomic_work_item_fence(unsigned, __memory_order order, __memory_scope scope) {
    scope == __memory_scope_work_group ? FENCE("workgroup") : scope == __memory_scope_device ? FENCE("agent") : FENCE("");
}
E

# usage: link CPU ARGUMENT... Prints the module as the linker's optimiser leaves it for code generation.
link() {
    ld.lld-19 -shared --no-undefined --lto-O3 --lto-emit-llvm -plugin-opt=mcpu="$1" -o "$out/linked.bc" "${@:2}"
    # llc-22 would take the annotated functions for PTX kernels.
    llvm-dis-19 <"$out/linked.bc" | sed '/^!nvvm.annotations/d'
    rm "$out"/*.bc
}

# usage: compile CPU NAME KIND CLANG_VERSION FLAG...
compile() {
    local cpu=$1 name=$2 kind=$3 version=$4 wave=(-D__AMDGCN_WAVEFRONT_SIZE=64) family=()
    shift 4
    # rocPRIM 5.3 knows RDNA only as GFX10.
    case $cpu in gfx1???) wave=(-D__AMDGCN_WAVEFRONT_SIZE=32) family=(-D__gfx1030__) ;; esac
    case $cpu:$kind in
    gfx950:omp | gfx950:rdc | gfx12*:omp) return ;; # These need LLVM 19's runtime or linker, which lack the processor.
    gfx950:*) version=22 ;;
    esac
    local source=$out/src/$name.cpp ir=$out/$cpu/$name.ll openmp=$cache/usr/lib/llvm-19/lib
    local common=(-w --offload-arch="$cpu" --rocm-device-lib-path="$cache/conda/lib/amdgcn/bitcode"
        -ffile-prefix-map="$out=." -ffile-prefix-map="$cache=." "$@")
    local hip=("clang++-$version" -x hip -std=c++17 --cuda-device-only -cuid="$name" "${wave[@]}" "${common[@]}")
    local hip5=("${hip[@]}" --rocm-path="$cache/usr" --hip-version=5.2.21153 -isystem "$cache/usr/include"
        -isystem "$cache/usr/include/eigen3" "${family[@]}")
    mkdir -p "$out/$cpu"
    case $kind in
    hip5) "${hip5[@]}" -S -emit-llvm "$source" -o "$ir" ;;
    hip6) "${hip[@]}" -nogpuinc -D__HIPCC_RTC__ --hip-version=6.3.42134 -include "$cache/hip6.h" \
        -S -emit-llvm "$source" -o "$ir" ;;
    rdc)
        for part in 1 2; do
            "${hip5[@]}" -fgpu-rdc -c -emit-llvm -DPART=$part -cuid=$part "$source" -o "$out/$part.bc"
        done
        link "$cpu" -plugin-opt=-amdgpu-internalize-symbols "$out/1.bc" "$out/2.bc" >"$ir"
        ;;
    omp)
        clang++-19 -fopenmp --offload-device-only "${common[@]}" -idirafter "$openmp/clang/19/include" \
            --libomptarget-amdgpu-bc-path="$openmp" -c -emit-llvm "$source" -o "$out/1.bc"
        link "$cpu" "$out/1.bc" "$openmp/libomptarget-amdgpu-$cpu.bc" >"$ir"
        ;;
    esac
}

# usage: program NAME KIND CLANG_VERSION FLAG... <SOURCE
program() {
    echo "$1"
    {
        case $2 in hip5 | rdc) echo '#include "hip5.h"' ;; esac
        case $1 in prim-*) printf '#include <%s>\n' iostream rocprim/functional.hpp ;; esac
        cat
    } >"$out/src/$1.cpp"
    for cpu in "${cpus[@]}"; do compile "$cpu" "$@"; done
}

# shellcheck source=/dev/null
. "$root/tests/bench/hip_programs.sh"
