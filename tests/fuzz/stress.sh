#!/bin/sh
# usage: stress.sh AMDCC FIRST_SEED LAST_SEED
#
# Each program of llvm-stress must compile and assemble, or be refused for something that is not supported. A refusal
# tests nothing, so at most 3% of the seeds may end in one.
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
compiled=0
for seed in $(seq "$2" "$3"); do
    cpu=$(echo gfx700 gfx803 gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1201 |
        cut -d ' ' -f $((seed % 11 + 1)))
    case $cpu in gfx950 | gfx12*) assembler='llvm-mc-22 -mattr=-real-true16' ;; *) assembler=llvm-mc-19 ;; esac
    llvm-stress-19 -seed="$seed" -size=$((100 + seed % 5 * 100)) -o "$work/in.ll"
    if "$1" -mcpu="$cpu" -O$((seed % 4 ? 2 : 0)) -verify "$work/in.ll" -o "$work/out.s" 2>"$work/errors"; then
        $assembler -triple=amdgcn-amd-amdhsa -mcpu="$cpu" -filetype=obj "$work/out.s" -o /dev/null
        compiled=$((compiled + 1))
    else
        echo "seed $seed: $(head -n 1 "$work/errors")"
        grep -Eq '^[^ ]+:[0-9]+:[0-9]+: error: .* not supported' "$work/errors"
    fi
done
seeds=$(($3 - $2 + 1))
echo "$compiled of $seeds compiled and assembled"
[ $compiled != 0 ] && [ $((100 * compiled)) -ge $((97 * seeds)) ]
