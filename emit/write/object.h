/* Binary output: first the sections' contents, then one of two ELF files around them. */
#pragma once

#include "emit/code.h"
#include "emit/write/image.h"

void object_add_function(Image *image, const Code *code);
/* The code's padding, the descriptors and the variables. */
void object_add_data(Image *image);

void object_write_relocatable(Image *image, Buffer *out);
void object_write_linked(Image *image, Buffer *out);
