/* Buffered printf: the kernel appends records, and the metadata has their formats. */
#include "sim/host/host.h"

enum {
    BUFFER_SIZE = 1 << 20,
    /* The first word of a HIP record. */
    HAS_HASH = 2,
    RECORD_SIZE_SHIFT = 2,
};

typedef struct PrintfBuffer {
    uint32_t used;
    uint32_t size;
    char records[BUFFER_SIZE - 2 * sizeof(uint32_t)];
} PrintfBuffer;

#define HIP_PREFIX TEXT("0:0:")

uint64_t printf_buffer_address(Machine *machine)
{
    if (!machine->memory.regions[SLOT_PRINTF].address) {
        PrintfBuffer *buffer = arena_zeroed(machine->arena, PrintfBuffer, 1);
        buffer->size = sizeof buffer->records;
        memory_map(&machine->memory, SLOT_PRINTF, buffer, sizeof *buffer, true);
    }
    return machine->memory.regions[SLOT_PRINTF].address;
}

/* HIP's entries are "0:0:HASH,FORMAT", and OpenCL's "ID:COUNT:SIZE:...:FORMAT". Finds what follows the hash or id. */
static bool find_entry(const CodeObject *object, bool is_hip, uint64_t key, Text *rest)
{
    vec_foreach (const Text, entry, &object->printf_formats) {
        *rest = *entry;
        if (take_prefix(rest, HIP_PREFIX) == is_hip && take_digits(rest, is_hip ? 16 : 10) == key)
            return take_bytes(rest, 1).length;
    }
    return false;
}

/* A word with the record's size, then the format or its hash, then the arguments. */
static bool print_hip_record(Machine *machine, Text *records)
{
    uint64_t control = take_integer(records, 4), size = (control >> RECORD_SIZE_SHIFT) - 4;
    if (size > records->length)
        return false;
    PrintArguments arguments = {.bytes = take_bytes(records, size)};
    Text format;
    if (!(control & HAS_HASH))
        format = print_take_string(&arguments);
    else if (!find_entry(machine->object, true, take_integer(&arguments.bytes, 8), &format))
        return false;
    print_formatted(machine, format, arguments);
    return true;
}

/* LLVM spells a colon as \72, and control characters as C does. It leaves a backslash alone. */
static Text unescape(Buffer *out, Text text)
{
    static const char letters[] = "abfnrv", meanings[] = "\a\b\f\n\r\v";
    out->length = 0;
    buffer_room(out, text.length);
    while (text.length) {
        const char *letter = text.length > 1 && text.bytes[0] == '\\' ? strchr(letters, text.bytes[1]) : NULL;
        if (letter && take_bytes(&text, 2).length)
            buffer_char(out, meanings[letter - letters]);
        else
            buffer_text(out, take_prefix(&text, TEXT("\\72")) ? TEXT(":") : take_bytes(&text, 1));
    }
    return (Text){out->bytes, (uint32_t)out->length};
}

/* A word with the format's id, then the arguments. */
static bool print_opencl_record(Machine *machine, Text *records)
{
    Text entry;
    if (!find_entry(machine->object, false, take_integer(records, 4), &entry))
        return false;
    uint64_t count = take_digits(&entry, 10), size = 0;
    take_bytes(&entry, 1);
    Text sizes = entry;
    for (; count && entry.length; count--, take_bytes(&entry, 1))
        size += take_digits(&entry, 10);
    sizes.length -= entry.length;
    if (size > records->length)
        return false;
    print_formatted(machine, unescape(&machine->unescaped_format, entry),
                    (PrintArguments){take_bytes(records, size), sizes});
    return true;
}

bool printf_buffer_drain(Machine *machine)
{
    PrintfBuffer *buffer = (PrintfBuffer *)machine->memory.regions[SLOT_PRINTF].bytes;
    if (!buffer || !machine->object->printf_formats.count)
        return true;
    bool is_hip = text_starts_with(machine->object->printf_formats.items[0], HIP_PREFIX);
    uint32_t used = MIN(buffer->used, (uint32_t)sizeof buffer->records);
    for (Text records = {buffer->records, used}; records.length;)
        if (!(is_hip ? print_hip_record : print_opencl_record)(machine, &records))
            return false;
    memset(buffer->records, 0, used);
    buffer->used = 0;
    return true;
}
