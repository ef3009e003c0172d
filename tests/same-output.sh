#!/bin/sh
# usage: same-output.sh AMDCC OTHER_AMDCC
#
# Checks that two builds, such as gcc's and clang's, turn every execution test into the same bytes.
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
count=0
for file in $(grep -rL '^; CPUS:' --include='*.ir' "$(dirname "$0")/exec") "$(dirname "$0")"/golden/forms/*.ir; do
    for cpu in gfx900 gfx1100; do
        "$1" -mcpu=$cpu "$file" -o "$work/first.s"
        "$2" -mcpu=$cpu "$file" -o "$work/second.s"
        cmp -s "$work/first.s" "$work/second.s" || { echo "$file differs on $cpu" >&2 && exit 1; }
        count=$((count + 1))
    done
done
echo "$count outputs are the same"
