#!/bin/sh
# usage: tests/coverage.sh [FILE.c...]
#
# After `tests/run --sanitize`, checks that the tests ran at least 90% of the lines in each folder of the source. With
# files named, it shows how often each of their lines ran instead.
set -eu
cd "$(dirname "$0")/.."
build=build/sanitize
llvm-profdata-19 merge -sparse $build/profiles/*.profraw -o $build/tests.profdata

# usage: cover COMMAND ARGUMENT... Between them, these programs link all of the source.
cover() {
    command=$1
    shift
    llvm-cov-19 "$command" $build/amdcc -object=$build/amdrun -object=$build/tests/unit/builder_test \
        -instr-profile=$build/tests.profdata "$@"
}

if [ $# != 0 ]; then
    cover show "$@"
    exit
fi
for folder in src/*/ isel regalloc emit; do
    [ -n "$(find "$folder" -name '*.c')" ] || continue
    cover export -format=lcov -summary-only "$folder" 2>/dev/null |
        awk -F: -v folder="$folder" '
            $1 == "LF" { lines += $2 }
            $1 == "LH" { run += $2 }
            END {
                printf "%s: %d of %d lines ran\n", folder, run, lines
                exit !lines || run < 0.9 * lines
            }'
done
