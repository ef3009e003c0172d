/* Reads MessagePack in place. Malformed data ends the job. */
#pragma once

#include "support/job.h"
#include "support/text.h"

typedef struct PackReader {
    Job *job;
    const uint8_t *at;
    const uint8_t *end;
} PackReader;

/* These return how many pairs or items follow. */
uint32_t pack_read_map(PackReader *reader);
uint32_t pack_read_array(PackReader *reader);

Text pack_read_string(PackReader *reader);
uint32_t pack_read_unsigned(PackReader *reader);
void pack_skip(PackReader *reader);
