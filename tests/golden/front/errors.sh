#!/usr/bin/env bash
# usage: errors.sh CASES
# Each line of the cases that starts with "=> " is how the message for the line before it must start.
set -u
status=0 input=
while IFS= read -r line; do
    if [[ $line == "=> "* ]]; then
        output=$(tr '|' '\n' <<<"$input" | amdcc -mcpu=gfx90a - -o /dev/null 2>&1)
        if [[ $? != 1 || $output != "<stdin>:${line#=> }"* ]]; then
            printf '%s\n%s\nbut got: %s\n\n' "$input" "$line" "$output"
            status=1
        fi
    fi
    input=$line
done <"$1"
exit $status
