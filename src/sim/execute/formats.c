/* Buffer accesses that convert between an element's format and a register for each component. */
#include "sim/execute/access.h"
#include "sim/execute/alu.h"
#include "sim/state/floats.h"

enum {
    COMPONENTS = 4,
    SELECT_ONE = 1, /* In a resource's dst_sel, where 0 selects a zero. */
    SELECT_X = 4,
    SELECT_IDENTITY = 07654,
};

typedef struct Element {
    BufferFormat format;
    uint32_t dwords[COMPONENTS];
    unsigned offsets[COMPONENTS + 1]; /* In bits. The last is the size. */
} Element;

static Element empty_element(Wave *wave, const Step *step, uint32_t description)
{
    FormatNumbering numbering = wave->chip.limits->buffer_formats;
    unsigned number = description >> 12 & (numbering == FORMATS_GFX11 ? 63 : 127);
    if (numbering == FORMATS_GFX7)
        number = number >> 3 | (number & 7) << 4;
    if (step_is(step, OPF_TYPED))
        number = step->instr.mods.format;
    Element element = {.format = buffer_format_of(numbering, number)};
    if (!element.format.widths[0])
        wave_fault(wave, "the buffer format %u is invalid", number);
    for (unsigned i = 0; i < COMPONENTS; i++)
        element.offsets[i + 1] = element.offsets[i] + element.format.widths[i];
    return element;
}

static bool is_signed(NumberKind kind)
{
    return kind == NUMBER_SNORM || kind == NUMBER_SSCALED || kind == NUMBER_SINT;
}

static bool is_integer(NumberKind kind)
{
    return kind == NUMBER_UINT || kind == NUMBER_SINT;
}

/* Floats of 10 and 11 bits are the top of a half without its sign. */
static double decode_component(NumberKind kind, unsigned width, uint32_t bits)
{
    if (kind == NUMBER_FLOAT)
        return width >= 16 ? float_decode(float_type(width), bits) : float_decode(OT_F16, bits << (15 - width));
    double value = is_signed(kind) ? (double)sign_extend(bits, width) : bits;
    return kind <= NUMBER_SNORM ? fmax(value / (double)low_mask(width - is_signed(kind)), -1) : value;
}

static uint32_t encode_component(NumberKind kind, unsigned width, double value)
{
    if (kind == NUMBER_FLOAT && width >= 16)
        return (uint32_t)float_encode(float_type(width), value);
    if (kind == NUMBER_FLOAT)
        return (half_rounded(value < 0 ? 0 : value, FE_TOWARDZERO) & INT16_MAX) >> (15 - width);
    double max = (double)low_mask(width - is_signed(kind));
    double min = !is_signed(kind) ? 0 : kind == NUMBER_SNORM ? -max : -max - 1;
    return (uint32_t)((uint64_t)float_to_integer(kind <= NUMBER_SNORM ? rint(value * max) : value, min, max) &
                      low_mask(width));
}

/* The components in the registers are of the element's kind, if that is an integer, and otherwise floats. */
typedef struct Registers {
    NumberKind kind;
    unsigned width;
    unsigned count;
    unsigned in_each; /* Of the VGPRs. */
} Registers;

static Registers describe_registers(const Step *step, NumberKind kind)
{
    unsigned width = step_is(step, OPF_HALVES) ? 16 : 32, count = 8U * step->info->bytes / width;
    Operand operand = step_is(step, OPF_LOAD) ? step->instr.defs[0] : step->instr.sources[3];
    return (Registers){is_integer(kind) ? kind : NUMBER_FLOAT, width, count, operand.dwords < count ? 2 : 1};
}

static uint32_t load_component(const Element *element, unsigned select, Registers registers)
{
    unsigned index = select % COMPONENTS, width = element->format.widths[index], offset = element->offsets[index];
    if (select < SELECT_X || !width)
        return encode_component(registers.kind, registers.width, select == SELECT_ONE);
    uint32_t bits = (uint32_t)extract_unsigned(element->dwords[offset / 32], offset % 32, width);
    if (width == registers.width && element->format.kind == registers.kind)
        return bits;
    return encode_component(registers.kind, registers.width, decode_component(element->format.kind, width, bits));
}

static void load_element(Wave *wave, const Step *step, const Access *access, const Element *element, uint32_t selects)
{
    Registers registers = describe_registers(step, element->format.kind);
    for (unsigned i = 0; i < registers.count; i++) {
        uint32_t *dword = &wave_vector(wave, access->result + i / registers.in_each)[access->lane];
        uint32_t bits = load_component(element, selects >> 3 * i & 7, registers);
        if (i % registers.in_each) {
            *dword = (*dword & UINT16_MAX) | bits << 16;
        } else {
            /* Processors differ in what they leave beside a lone half. */
            fill_junk(wave->machine, dword, 1);
            *dword = (*dword & ~(uint32_t)low_mask(registers.width)) | bits;
        }
    }
}

/* Components that the instruction lacks are zeros. */
static void gather_element(const Wave *wave, const Step *step, const Access *access, Element *element)
{
    Registers registers = describe_registers(step, element->format.kind);
    for (unsigned i = 0; i < registers.count && element->format.widths[i]; i++) {
        uint32_t dword = wave_vector(wave, access->data + i / registers.in_each)[access->lane];
        uint32_t bits = (uint32_t)extract_unsigned(dword, i % registers.in_each * 16, registers.width);
        unsigned width = element->format.widths[i];
        if (width != registers.width || element->format.kind != registers.kind)
            bits =
                encode_component(element->format.kind, width, decode_component(registers.kind, registers.width, bits));
        element->dwords[element->offsets[i] / 32] |= bits << element->offsets[i] % 32;
    }
}

/* An element is in range as a whole, or not at all. */
void access_formatted(Wave *wave, const Step *step, const Access *access, uint32_t description, uint64_t room)
{
    Element element = empty_element(wave, step, description);
    unsigned size = element.offsets[COMPONENTS] / 8;
    bool is_store = step_is(step, OPF_STORE);
    if (is_store)
        gather_element(wave, step, access, &element);
    if (room >= size)
        access_transfer(wave, access, element.dwords, size, is_store);
    if (!is_store)
        load_element(wave, step, access, &element, step_is(step, OPF_TYPED) ? SELECT_IDENTITY : description);
    wave->machine->memory_changes += is_store;
}
