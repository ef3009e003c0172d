/* Assembly text, for LLVM's assembler. */
#pragma once

#include "emit/code.h"
#include "emit/write/image.h"

void assembly_begin(Image *image, Buffer *out);
void assembly_function(Image *image, const Code *code, Buffer *out);
void assembly_finish(Image *image, Buffer *out);
