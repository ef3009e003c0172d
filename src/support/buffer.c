#include "support/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "support/bits.h"

enum {
    FIRST_CAPACITY = 256,
    MOST_DIGITS = 20,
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

static inline void write_digits(Buffer *buffer, uint64_t value, unsigned base)
{
    unsigned count = 1;
    for (uint64_t rest = value; rest >= base; rest /= base)
        count++;
    char *digits = buffer_room(buffer, MOST_DIGITS);
    buffer->length += count;
    for (; count; value /= base)
        digits[--count] = "0123456789abcdef"[value % base];
}

void buffer_unsigned(Buffer *buffer, uint64_t value)
{
    write_digits(buffer, value, 10);
}

void buffer_signed(Buffer *buffer, int64_t value)
{
    if (value < 0)
        buffer_char(buffer, '-');
    buffer_unsigned(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_hex(Buffer *buffer, uint64_t value)
{
    buffer_string(buffer, "0x");
    write_digits(buffer, value, 16);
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
