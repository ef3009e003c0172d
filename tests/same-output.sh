#!/usr/bin/env bash
# usage: same-output.sh [--cpus CPU,CPU... | --cpus all] AMDCC OTHER_AMDCC [FOLDER...]
#
# Checks that two builds, such as gcc's and clang's or those around a refactoring, write the same bytes.
#
# The .ll and .ir files under the folders are compiled to text and to objects, and the builds may also refuse one in
# the same words. With no folder, the execution tests are compiled to text, and each must compile.
set -euo pipefail
cpus=gfx900,gfx1100
if [ "$1" = --cpus ]; then
    cpus=$2
    shift 2
fi
export first=$1 second=$2
shift 2
[ "$cpus" != all ] || cpus=$("$first" -mcpu=help)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export work cpus=${cpus//,/ }

if [ $# = 0 ]; then
    export filetypes=asm may_refuse=false
    grep -rLZ '^; CPUS:' --include='*.ir' "$(dirname "$0")/exec" >"$work/files"
    printf '%s\0' "$(dirname "$0")"/golden/forms/*.ir >>"$work/files"
else
    export filetypes='asm obj' may_refuse=true
    find -H "$@" \( -name '*.ll' -o -name '*.ir' \) -print0 | sort -z >"$work/files"
fi

# usage: compare FILE. Prints a verdict for each processor and file type.
compare() {
    local ours=$work/$$.first theirs=$work/$$.second cpu filetype statuses verdict
    for cpu in $cpus; do
        for filetype in $filetypes; do
            "$first" -mcpu="$cpu" -filetype="$filetype" "$1" -o - >"$ours" 2>&1
            statuses=$?
            "$second" -mcpu="$cpu" -filetype="$filetype" "$1" -o - >"$theirs" 2>&1
            statuses+=,$?
            if ! cmp -s "$ours" "$theirs"; then
                verdict=differs
            elif [ "$statuses" = 0,0 ]; then
                verdict=same
            elif [ "$statuses" = 1,1 ] && $may_refuse; then
                verdict=refused
            else
                verdict=fails
            fi
            echo "$verdict: -mcpu=$cpu -filetype=$filetype $1"
        done
    done
    rm "$ours" "$theirs"
}
export -f compare

# shellcheck disable=SC2016 # The inner shell expands it.
xargs -0 --no-run-if-empty -n 1 -P "$(nproc)" bash -c 'compare "$1"' - <"$work/files" | awk '
    $1 == "same:" { same++; next }
    $1 == "refused:" { refused++; next }
    { print; fflush(); others++ }
    END {
        printf "%d outputs and %d errors are the same, and %d are not\n", same, refused, others
        exit others || !same
    }'
