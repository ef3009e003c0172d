#!/bin/sh
# usage: tests/coverage.sh [FILE.c...]
#
# After `tests/run --sanitize`, checks that the tests ran at least 90% of the lines in each folder of the source. With
# files named, it shows how often each of their lines ran instead.
set -eu
cd "$(dirname "$0")/.."
build=build/sanitize
llvm-profdata-19 merge -sparse $build/profiles/*.profraw -o $build/tests.profdata
[ $# = 0 ] || exec llvm-cov-19 show $build/amdcc -instr-profile=$build/tests.profdata "$@"

for folder in src/*/ isel regalloc emit; do
    [ "$folder" != src/package/ ] || continue
    llvm-cov-19 export $build/amdcc -instr-profile=$build/tests.profdata -format=lcov -summary-only "$folder" |
        awk -F: -v folder="$folder" '
            $1 == "LF" { lines += $2 }
            $1 == "LH" { run += $2 }
            END {
                printf "%s: %d of %d lines ran\n", folder, run, lines
                exit !lines || run < 0.9 * lines
            }'
done
