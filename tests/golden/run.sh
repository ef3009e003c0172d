#!/usr/bin/env bash
# usage: run.sh TEST WORK_FOLDER TOOL_PATH
#
# Runs each "; RUN:" line of a test in bash, and fails if any command in it does. A line that ends in a backslash goes
# on in the next. %s is the test, %S its folder, and %t a file name that is free to use. amdcc, amdrun and LLVM's tools
# (FileCheck, not, split-file, llvm-mc, ld.lld, llvm-readelf, llc) are on the path.
set -euo pipefail
test=$1 work=$2
export PATH="$3:$PATH"
rm -rf "$work"
mkdir -p "$work"

# Copies a file. A line "N* TEXT" becomes N lines, in which $((...)) can use i, from 0.
repeat_lines() {
    local line i
    while IFS= read -r line; do
        if [[ $line =~ ^\ *([0-9]+)\*(.*) ]]; then
            for ((i = 0; i < BASH_REMATCH[1]; i++)); do eval "echo \"${BASH_REMATCH[2]}\""; done
        else
            echo "$line"
        fi
    done <"$1"
}
export -f repeat_lines

count=0 command=
while IFS= read -r line; do
    command+=${line%\\}
    [[ $line == *\\ ]] && continue
    command=${command//%s/\"\$1\"}
    command=${command//%S/\"\$2\"}
    command=${command//%t/\"\$3\"}
    if ! bash -e -o pipefail -c "$command" run "$test" "${test%/*}" "$work/t" </dev/null; then
        echo "failed: $line" >&2
        exit 1
    fi
    count=$((count + 1)) command=
done < <(sed -n 's/^; RUN://p' "$test")

if ((count == 0)) || [[ $command ]]; then
    echo "$test has no RUN line, or its last one ends in a backslash" >&2
    exit 1
fi
