#include "support/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "support/bits.h"

enum {
    FIRST_CAPACITY = 256,
};

void buffer_grow(Buffer *buffer, size_t extra)
{
    size_t capacity = MAX(buffer->capacity * 2, buffer->length + extra + FIRST_CAPACITY);
    char *bytes = arena_alloc(buffer->arena, capacity);
    if (buffer->length)
        memcpy(bytes, buffer->bytes, buffer->length);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
}

void buffer_fill(Buffer *buffer, int byte, size_t count)
{
    memset(buffer_room(buffer, count), byte, count);
    buffer->length += count;
}

void buffer_unsigned(Buffer *buffer, uint64_t value)
{
    buffer_end_at(buffer, put_unsigned(buffer_room(buffer, MAX_NUMBER_TEXT), value));
}

void buffer_signed(Buffer *buffer, int64_t value)
{
    buffer_end_at(buffer, put_signed(buffer_room(buffer, MAX_NUMBER_TEXT), value));
}

void buffer_hex(Buffer *buffer, uint64_t value)
{
    buffer_end_at(buffer, put_hex(buffer_room(buffer, MAX_NUMBER_TEXT), value));
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(buffer_room(buffer, length + 1), length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}
