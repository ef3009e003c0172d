#!/usr/bin/env bash
# usage: same_object.sh TEST.ir WORK_PREFIX TRIPLE CPU [FLAG...]
#
# Fails unless amdcc's object and its assembled text link to the same sections, symbols, relocations and metadata.
set -euo pipefail
source=$1 work=$2 triple=$3 cpu=$4
shift 4

describe() {
    ld.lld -shared --section-start=.rodata=0x100000 --section-start=.text=0x200000 --section-start=.data=0x300000 \
        "$1" -o "$work.so"
    llvm-objdump -s -j .text -j .rodata -j .data "$work.so"
    llvm-readelf --notes "$work.so" | sed 1,2d
    llvm-readelf -h "$1" | grep -E 'ABI|Flags'
    llvm-readelf --dyn-syms "$work.so" | awk 'NR > 3 { print $3, $4, $5, $6, $8 }' | sort
    llvm-readelf -r "$work.so" | awk '/R_AMDGPU/ { print $3, $5, $7 }' | sort
}

amdcc -mtriple="$triple" -mcpu="$cpu" "$@" "$source" -o "$work.s"
amdcc -mtriple="$triple" -mcpu="$cpu" "$@" "$source" -filetype=obj -o "$work.o"
features=()
for flag in "$@"; do
    [[ $flag == -mattr=* ]] && features+=("$flag")
done
llvm-mc -triple="$triple" -mcpu="$cpu" "${features[@]}" -filetype=obj "$work.s" -o "$work.text.o"
describe "$work.text.o" >"$work.expected"
describe "$work.o" >"$work.actual"
diff "$work.expected" "$work.actual"
