#!/usr/bin/env bash
# Usage: calls.sh AMDCC AMDRUN CPU [ATTRIBUTE]
#
# Links callers and callees from amdcc and llc-19 in every combination. All must compute what llc's code alone does.
set -euo pipefail
amdcc=$1 amdrun=$2 cpu=$3
target=(-mcpu="$cpu" ${4:+-mattr="$4"} -filetype=obj)
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

for side in callers callees; do
    llc-19 "${target[@]}" "$here/$side.ll" -o "$work/$side.llc.o"
    "$amdcc" -verify -O2 "${target[@]}" "$here/$side.ll" -o "$work/$side.O2.o"
    "$amdcc" -verify -O0 "${target[@]}" "$here/$side.ll" -o "$work/$side.O0.o"
done
"$amdcc" -verify "${target[@]}" "$here/scalar_caller.ll" -o "$work/scalar_caller.o"

for callers in llc O2 O0; do
    for callees in llc O2 O0; do
        echo "callers from $callers, callees from $callees"
        ld.lld-19 -shared "$work"/{"callers.$callers","callees.$callees",scalar_caller}.o -o "$work/linked"
        "$amdrun" "$work/linked" --kernel main --grid 24,4,2 --block 12,4,2 "out:$work/$callers.$callees:12288" i32:77
        cmp "$work/llc.llc" "$work/$callers.$callees"
    done
done
test "$(od -An -v -tx4 -w4 "$work/llc.llc" | sort -u | wc -l)" -gt 1000
