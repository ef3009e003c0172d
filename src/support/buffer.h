/* An output buffer for text or bytes. */
#pragma once

#include "support/arena.h"
#include "support/put.h"

/* Zero it, then set the arena. */
typedef struct Buffer {
    Arena *arena;
    char *bytes;
    size_t length;
    size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t extra);

/* Room for `extra` bytes at the end. The caller adds what it writes to `length`, or calls buffer_end_at. */
static inline char *buffer_room(Buffer *buffer, size_t extra)
{
    if (extra >= buffer->capacity - buffer->length)
        buffer_grow(buffer, extra);
    return buffer->bytes + buffer->length;
}

static inline void buffer_end_at(Buffer *buffer, const char *end)
{
    buffer->length = (size_t)(end - buffer->bytes);
}

static inline void buffer_bytes(Buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_room(buffer, size), bytes, size);
    buffer->length += size;
}

static inline void buffer_char(Buffer *buffer, char c)
{
    *buffer_room(buffer, 1) = c;
    buffer->length++;
}

static inline void buffer_string(Buffer *buffer, const char *string)
{
    buffer_bytes(buffer, string, strlen(string));
}

static inline void buffer_text(Buffer *buffer, Text text)
{
    buffer_bytes(buffer, text.bytes, text.length);
}

void buffer_fill(Buffer *buffer, int byte, size_t count);
void buffer_unsigned(Buffer *buffer, uint64_t value);
void buffer_signed(Buffer *buffer, int64_t value);
/* Lower case, after "0x". */
void buffer_hex(Buffer *buffer, uint64_t value);

/* For cold paths. No floating-point conversions: they follow the locale. */
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
