#!/bin/sh
# usage: tests/without-each-pass.sh
#
# Turns off each pass of the pipeline in turn, and each step of `finish`, in a copy of the source. Some golden test
# must then fail.
set -eu
cd "$(dirname "$0")/.."
copy=$PWD/build/without
mkdir -p "$copy"
git ls-files -z | xargs -0 cp --parents --preserve --target-directory="$copy"
cmake -S "$copy" -B "$copy/build" -G Ninja -DAMDCC_TESTS=ON >/dev/null

passes() {
    cmake --build "$copy/build" --target amdcc amdrun >"$copy/log" || exit 2
    ctest --test-dir "$copy/build" --parallel "$(nproc)" --stop-on-failure --timeout 60 \
        --tests-regex ^golden >"$copy/log" 2>&1
}

# usage: without FILE PATTERN REPLACEMENT. Edits each line that matches, one at a time.
without() {
    for line in $(grep -nE "$2" "$1" | cut -d: -f1 | tr '\n' ' '); do
        sed -E "${line}s/$2/$3/; 1i static void nothing() {}" "$1" >"$copy/$1"
        verdict=UNNOTICED
        passes || verdict=$(grep -m1 -oE '[^ ]+ \((Failed|Timeout|SEGFAULT)\)' "$copy/log")
        echo "$(sed -n "${line}p" "$1" | grep -oE '"[a-z-]+"|code_\w+|fix_hazards' | head -n 1) at $1:$line: $verdict"
        [ "$verdict" != UNNOTICED ] || status=1
    done
    cp "$1" "$copy/$1"
}

passes || { cat "$copy/log" && exit 2; }
status=0
without src/driver/pipeline.c '(\.on_[a-z]+ =) \w+' '\1 nothing'
without emit/finish/finish.c '^ +(code_\w+|fix_hazards)\(' 'nothing('
exit $status
