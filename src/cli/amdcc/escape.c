#include "cli/amdcc/escape.h"

#include <stdbool.h>
#include <stdint.h>

/* Of the character that starts at a byte above 0x7f, or 0 if it is malformed. U+FFFE and U+FFFF are not XML. */
static size_t sequence_length(const unsigned char *bytes, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > available)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool is_reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
    return code < smallest[length] || code > 0x10ffff || is_reserved ? 0 : length;
}

void print_escaped(FILE *out, const char *bytes, size_t length, void (*escape)(FILE *out, char c))
{
    for (size_t at = 0; at < length;) {
        if ((unsigned char)bytes[at] < 0x80) {
            escape(out, bytes[at++]);
            continue;
        }
        size_t size = sequence_length((const unsigned char *)bytes + at, length - at);
        if (size)
            fwrite(bytes + at, 1, size, out);
        else
            fputs("\xef\xbf\xbd", out);
        at += size ? size : 1;
    }
}
