/* What a runtime is told about the program. */
#pragma once

#include "emit/write/document.h"
#include "emit/write/image.h"

Node *hsa_metadata(const Image *image);
Node *pal_metadata(const Image *image);

static inline Node *image_metadata(const Image *image)
{
    return image->target->os == OS_AMDPAL ? pal_metadata(image) : hsa_metadata(image);
}
