#!/bin/sh
# Builds amdcc in build/, compiles saxpy.ir for gfx90a and runs it in the emulator.
set -eu
cd "$(dirname "$0")/../.."
for tool in cmake cc make; do
    command -v $tool >/dev/null || .ci/install cmake gcc libc6-dev make
done

cmake -S . -B build
cmake --build build --parallel "$(nproc)" --target amdcc amdrun

set -x
build/amdcc -mcpu=gfx90a docs/examples/saxpy.ir -o build/saxpy.s
sed '/s_endpgm/q' build/saxpy.s
build/amdcc -mcpu=gfx90a docs/examples/saxpy.ir -o build/saxpy.hsaco

# x and y both start as the floats 1 and 2, so y ends as 4 and 8.
printf '\0\0\200\77\0\0\0\100' | tee build/x.bin >build/y.bin
build/amdrun build/saxpy.hsaco --kernel saxpy --grid 64 --block 64 i32:2 f32:3 in:build/x.bin inout:build/y.bin
od -A n -t f4 build/y.bin
