/* How a name, a target id and -mattr become a Target. */
#include "support/bits.h"
#include "target/target.h"

/* Groups of export targets. */
#define EXPORT_COLORS UINT64_C(0x1ff) /* mrt0 to mrt7, and mrtz. */
#define EXPORT_NULL UINT64_C(0x200)
#define EXPORT_POSITIONS UINT64_C(0xf000)
#define EXPORT_PRIMITIVES UINT64_C(0x110000) /* pos4 and prim. */
#define EXPORT_BLENDS UINT64_C(0x600000)
#define EXPORT_PARAMETERS UINT64_C(0xffffffff00000000)

/* Its one pointer is null, so the table needs no work at start-up. */
typedef struct Processor {
    char name[16];
    Target defaults;
} Processor;

#pragma GCC diagnostic ignored "-Woverride-init"

static const Processor processors[] = {
#define PROCESSOR(name, machine, ...) {name, {.elf_machine = (machine), __VA_ARGS__}},
#define ALIAS(alias, name)
#include "target/families.def"
};

static const struct {
    char alias[10];
    char name[8];
} aliases[] = {
#define PROCESSOR(...)
#define ALIAS(alias, name) {alias, name},
#include "target/families.def"
};

typedef enum Attribute {
    ATTRIBUTE_WAVE32,
    ATTRIBUTE_WAVE64,
    ATTRIBUTE_FLAT_SCRATCH,
    ATTRIBUTE_XNACK,
    ATTRIBUTE_SRAMECC,
    ATTRIBUTE_CUMODE,
    ATTRIBUTE_NO_REMOTE_MEMORY,
    ATTRIBUTE_NO_FINE_GRAINED_MEMORY,
    ATTRIBUTE_PROMOTE_ALLOCA, /* A hint to llc, which changes no result. */
    ATTRIBUTE_COUNT
} Attribute;

static const char attribute_names[ATTRIBUTE_COUNT][24] = {
    "wavefrontsize32", "wavefrontsize64",  "enable-flat-scratch",    "xnack",         "sramecc",
    "cumode",          "no-remote-memory", "no-fine-grained-memory", "promote-alloca"};

/* What the user asked for. SETTING_UNSUPPORTED, which is zero, means nothing. */
typedef struct Request {
    Setting settings[ATTRIBUTE_COUNT];
} Request;

static bool may_be_on(Setting setting)
{
    return setting == SETTING_ANY || setting == SETTING_ON;
}

static void set_wave_size(Target *t, const Setting *wanted)
{
    bool wants_wave64 = wanted[ATTRIBUTE_WAVE64] == SETTING_ON ||
                        (wanted[ATTRIBUTE_WAVE32] == SETTING_OFF && wanted[ATTRIBUTE_WAVE64] != SETTING_OFF);
    if (t->wave_size == 32 && wants_wave64) {
        t->wave_size = 64;
        t->vgpr_file /= 2;
        t->vgpr_granule /= 2;
        t->vgpr_encoding_granule /= 2;
        t->has_vopd = t->has_user_sgpr_init16_bug = false;
    } else if (t->wave_size == 32) {
        t->has_partial_forwarding_hazard = t->has_mask_write_hazard = false;
    }
    t->mask_dwords = t->wave_size / 32;
}

static void set_target(Target *t, const Processor *processor, const Request *request, TargetOs os)
{
    const Setting *wanted = request->settings;
    *t = processor->defaults;
    t->name = processor->name;
    t->os = os;
    t->first_vop1 = target_layout(t, ENCODING_VOP1)->first_opcode;
    const BitLayout *waits = target_layout(t, ENCODING_WAITCNT);
    t->counters[VMCNT].limit =
        (uint8_t)low_mask(layout_width(waits, FIELD_VMCNT) + layout_width(waits, FIELD_VMCNT_HIGH));
    t->counters[EXPCNT].limit = (uint8_t)low_mask(layout_width(waits, FIELD_EXPCNT));
    t->counters[LGKMCNT].limit = (uint8_t)low_mask(layout_width(waits, FIELD_LGKMCNT));
    t->extensions |= t->has_global ? EXT_GLOBAL : 0;
    set_wave_size(t, wanted);
    if (t->xnack && wanted[ATTRIBUTE_XNACK])
        t->xnack = wanted[ATTRIBUTE_XNACK];
    if (t->sramecc && wanted[ATTRIBUTE_SRAMECC])
        t->sramecc = wanted[ATTRIBUTE_SRAMECC];
    t->may_replay = may_be_on(t->xnack);
    t->may_have_ecc |= may_be_on(t->sramecc);
    t->cumode |= wanted[ATTRIBUTE_CUMODE] == SETTING_ON;
    t->no_remote_memory = wanted[ATTRIBUTE_NO_REMOTE_MEMORY] == SETTING_ON;
    t->no_fine_grained_memory = wanted[ATTRIBUTE_NO_FINE_GRAINED_MEMORY] == SETTING_ON;
    t->has_lds_misaligned_bug &= !t->cumode;
    t->uses_flat_scratch =
        t->has_architected_flat_scratch || (t->has_global && wanted[ATTRIBUTE_FLAT_SCRATCH] == SETTING_ON);
}

/* Takes what precedes the next separator off the front of `list`, and the separator too. */
static Text take_item(Text *list, char separator)
{
    uint32_t length = 0;
    while (length < list->length && list->bytes[length] != separator)
        length++;
    Text item = {list->bytes, length};
    uint32_t taken = MIN(length + 1, list->length);
    if (taken)
        *list = (Text){list->bytes + taken, list->length - taken};
    return item;
}

static const Processor *find_processor(Text name)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_equals(name, text_from(aliases[i].alias)))
            name = text_from(aliases[i].name);
    for (size_t i = 0; i < COUNT_OF(processors); i++)
        if (text_equals(name, text_from(processors[i].name)))
            return &processors[i];
    return NULL;
}

static Attribute find_attribute(Text name)
{
    Attribute attribute = 0;
    while (attribute < ATTRIBUTE_COUNT && !text_equals(name, text_from(attribute_names[attribute])))
        attribute++;
    return attribute;
}

bool target_knows_attribute(Text name)
{
    return find_attribute(name) != ATTRIBUTE_COUNT;
}

static const char *request_attribute(Request *request, const Processor *processor, Attribute attribute, bool is_on)
{
    bool is_missing = (attribute == ATTRIBUTE_XNACK && !processor->defaults.xnack) ||
                      (attribute == ATTRIBUTE_SRAMECC && !processor->defaults.sramecc) ||
                      (attribute == ATTRIBUTE_WAVE32 && processor->defaults.wave_size != 32);
    if (is_on && is_missing)
        return "the processor lacks the feature";
    request->settings[attribute] = is_on ? SETTING_ON : SETTING_OFF;
    /* The last wave size wins. */
    if (is_on && attribute <= ATTRIBUTE_WAVE64)
        request->settings[attribute == ATTRIBUTE_WAVE32 ? ATTRIBUTE_WAVE64 : ATTRIBUTE_WAVE32] = SETTING_OFF;
    return NULL;
}

static const char *request_id_feature(Request *request, const Processor *processor, Text feature)
{
    char sign = feature.length ? feature.bytes[--feature.length] : '\0';
    Attribute attribute = find_attribute(feature);
    if ((sign != '+' && sign != '-') || (attribute != ATTRIBUTE_XNACK && attribute != ATTRIBUTE_SRAMECC))
        return "a target id takes xnack or sramecc, then + or -, but not";
    return request_attribute(request, processor, attribute, sign == '+');
}

static const char *request_mattr_feature(Request *request, const Processor *processor, Text feature)
{
    if (!feature.length)
        return NULL;
    bool is_on = feature.bytes[0] != '-';
    if (!is_on || feature.bytes[0] == '+')
        feature = (Text){feature.bytes + 1, feature.length - 1};
    Attribute attribute = find_attribute(feature);
    return attribute == ATTRIBUTE_COUNT ? "unknown feature" : request_attribute(request, processor, attribute, is_on);
}

const char *target_init(Target *target, Text id, Text attributes, TargetOs os, Text *culprit)
{
    *culprit = take_item(&id, ':');
    const Processor *processor = find_processor(*culprit);
    if (!processor)
        return "unknown processor";
    Request request = {0};
    const char *problem = NULL;
    while (!problem && id.length) {
        *culprit = take_item(&id, ':');
        problem = request_id_feature(&request, processor, *culprit);
    }
    while (!problem && attributes.length) {
        *culprit = take_item(&attributes, ',');
        problem = request_mattr_feature(&request, processor, *culprit);
    }
    if (!problem)
        set_target(target, processor, &request, os);
    return problem;
}

bool target_parse_triple(Text triple, TargetOs *os)
{
    *os = OS_AMDHSA;
    if (!triple.length)
        return true;
    if (!text_equals(take_item(&triple, '-'), TEXT("amdgcn")))
        return false;
    Text vendor = take_item(&triple, '-');
    Text system = triple.length ? take_item(&triple, '-') : vendor;
    while (system.length && strchr("0123456789.", system.bytes[system.length - 1]))
        system.length--; /* A version. */
    if (text_equals(system, TEXT("amdpal")))
        *os = OS_AMDPAL;
    /* With no system named, no ABI is promised. */
    return *os == OS_AMDPAL || text_equals(system, TEXT("amdhsa")) || !system.length ||
           text_equals(system, TEXT("unknown"));
}

enum {
    ELF_FLAGS_XNACK = 8,
    ELF_FLAGS_SRAMECC = 10,
    ELF_FLAGS_GENERIC_VERSION = 24
};

bool target_from_elf_flags(Target *target, uint32_t flags, unsigned wave_size)
{
    Request request = {{[ATTRIBUTE_WAVE64] = wave_size == 64 ? SETTING_ON : SETTING_OFF,
                        [ATTRIBUTE_XNACK] = (Setting)(flags >> ELF_FLAGS_XNACK & 3),
                        [ATTRIBUTE_SRAMECC] = (Setting)(flags >> ELF_FLAGS_SRAMECC & 3)}};
    for (size_t i = 0; i < COUNT_OF(processors); i++) {
        if (processors[i].defaults.elf_machine == (flags & 0xff) &&
            processors[i].defaults.generic_version == flags >> ELF_FLAGS_GENERIC_VERSION) {
            set_target(target, &processors[i], &request, OS_AMDHSA);
            return true;
        }
    }
    return false;
}

uint32_t target_elf_flags(const Target *target)
{
    /* PAL keeps the flags of code object version 3: a bit for each feature that may be on. */
    if (target->os == OS_AMDPAL)
        return target->elf_machine | (target->may_replay + 2u * may_be_on(target->sramecc)) << ELF_FLAGS_XNACK;
    return target->elf_machine | (uint32_t)target->xnack << ELF_FLAGS_XNACK |
           (uint32_t)target->sramecc << ELF_FLAGS_SRAMECC |
           (uint32_t)target->generic_version << ELF_FLAGS_GENERIC_VERSION;
}

static void print_setting(Buffer *out, const char *prefix, Setting setting)
{
    if (setting != SETTING_ON && setting != SETTING_OFF)
        return;
    buffer_string(out, prefix);
    buffer_char(out, setting == SETTING_ON ? '+' : '-');
}

void target_print_id(const Target *target, Buffer *out)
{
    buffer_string(out, target->os == OS_AMDPAL ? "amdgcn-unknown-amdpal--" : "amdgcn-amd-amdhsa--");
    buffer_string(out, target->name);
    if (target->os != OS_AMDHSA)
        return;
    print_setting(out, ":sramecc", target->sramecc);
    print_setting(out, ":xnack", target->xnack);
}

const char *target_processor_name(unsigned index)
{
    return index < COUNT_OF(processors) ? processors[index].name : NULL;
}
