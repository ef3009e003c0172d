/* The processors, and how a name, a target id and -mattr become a Target. This is the only file that knows names. */
#include "support/bits.h"
#include "target/target.h"

/* What sets a processor apart within its instruction set, besides its extensions. */
typedef enum Trait {
    XNACK = 1 << 0,
    SRAMECC = 1 << 1,
    FAST_FMA = 1 << 2,
    SGPR_INIT_BUG = 1 << 3,
    LARGE_VGPR_FILE = 1 << 4,
    USER_SGPR_INIT16_BUG = 1 << 5,
    SYSTEM_SCOPE_STORES = 1 << 6,
} Trait;

#define HAS(extension) (1u << EXT_##extension)

enum {
    CLASSIC = HAS(MAD_F32),
    VEGA = CLASSIC | HAS(MAD_MIX),
    VEGA20 = CLASSIC | HAS(FMA_MIX) | HAS(FMAC_F32) | HAS(DOT),
    CDNA1 = VEGA20 | HAS(DOTC) | HAS(GFX908),
    CDNA2 = CDNA1 | HAS(GFX90A),
    CDNA3 = (CDNA2 & ~CLASSIC) | HAS(GFX940),
    RDNA1 = CLASSIC | HAS(FMA_MIX) | HAS(FMAC_F32),
    RDNA1_DOT = RDNA1 | HAS(DOT) | HAS(DOTC),
    RDNA2 = (RDNA1_DOT & ~CLASSIC) | HAS(GFX1030),
    RDNA35 = RDNA2 | HAS(SCALAR_FLOAT),
};

typedef struct Processor {
    char name[8];
    uint8_t elf_machine;
    uint8_t isa;
    uint16_t extensions;
    uint8_t traits;
} Processor;

static const Processor processors[] = {
    {"gfx700", 0x22, ISA_GFX7, CLASSIC, 0},
    {"gfx701", 0x23, ISA_GFX7, CLASSIC, FAST_FMA},
    {"gfx702", 0x24, ISA_GFX7, CLASSIC, FAST_FMA},
    {"gfx703", 0x25, ISA_GFX7, CLASSIC, 0},
    {"gfx704", 0x26, ISA_GFX7, CLASSIC, 0},
    {"gfx705", 0x3b, ISA_GFX7, CLASSIC, 0},
    {"gfx801", 0x28, ISA_GFX8, CLASSIC, XNACK | FAST_FMA},
    {"gfx802", 0x29, ISA_GFX8, CLASSIC, SGPR_INIT_BUG},
    {"gfx803", 0x2a, ISA_GFX8, CLASSIC, 0},
    {"gfx805", 0x3c, ISA_GFX8, CLASSIC, SGPR_INIT_BUG},
    {"gfx810", 0x2b, ISA_GFX8, CLASSIC, XNACK},
    {"gfx900", 0x2c, ISA_GFX9, VEGA, XNACK},
    {"gfx902", 0x2d, ISA_GFX9, VEGA, XNACK},
    {"gfx904", 0x2e, ISA_GFX9, CLASSIC | HAS(FMA_MIX), XNACK},
    {"gfx906", 0x2f, ISA_GFX9, VEGA20, XNACK | SRAMECC},
    {"gfx908", 0x30, ISA_GFX9, CDNA1, XNACK | SRAMECC},
    {"gfx909", 0x31, ISA_GFX9, VEGA, XNACK},
    {"gfx90a", 0x3f, ISA_GFX90A, CDNA2, XNACK | SRAMECC},
    {"gfx90c", 0x32, ISA_GFX9, VEGA, XNACK},
    {"gfx940", 0x40, ISA_GFX940, CDNA3, XNACK | SRAMECC | SYSTEM_SCOPE_STORES},
    {"gfx941", 0x4b, ISA_GFX940, CDNA3, XNACK | SRAMECC | SYSTEM_SCOPE_STORES},
    {"gfx942", 0x4c, ISA_GFX940, CDNA3, XNACK | SRAMECC},
    {"gfx1010", 0x33, ISA_GFX10, RDNA1, XNACK},
    {"gfx1011", 0x34, ISA_GFX10, RDNA1_DOT, XNACK},
    {"gfx1012", 0x35, ISA_GFX10, RDNA1_DOT, XNACK},
    {"gfx1013", 0x42, ISA_GFX10, RDNA1, XNACK},
    {"gfx1030", 0x36, ISA_GFX10, RDNA2, 0},
    {"gfx1031", 0x37, ISA_GFX10, RDNA2, 0},
    {"gfx1032", 0x38, ISA_GFX10, RDNA2, 0},
    {"gfx1033", 0x39, ISA_GFX10, RDNA2, 0},
    {"gfx1034", 0x3e, ISA_GFX10, RDNA2, 0},
    {"gfx1035", 0x3d, ISA_GFX10, RDNA2, 0},
    {"gfx1036", 0x45, ISA_GFX10, RDNA2, 0},
    {"gfx1100", 0x41, ISA_GFX11, RDNA2, LARGE_VGPR_FILE | USER_SGPR_INIT16_BUG},
    {"gfx1101", 0x46, ISA_GFX11, RDNA2, LARGE_VGPR_FILE},
    {"gfx1102", 0x47, ISA_GFX11, RDNA2, USER_SGPR_INIT16_BUG},
    {"gfx1103", 0x44, ISA_GFX11, RDNA2, 0},
    {"gfx1150", 0x43, ISA_GFX11, RDNA35, 0},
    {"gfx1151", 0x4a, ISA_GFX11, RDNA35, LARGE_VGPR_FILE},
    {"gfx1152", 0x55, ISA_GFX11, RDNA35, 0},
};

static const struct {
    char alias[10];
    char name[8];
} aliases[] = {
    {"kaveri", "gfx700"},  {"hawaii", "gfx701"},    {"kabini", "gfx703"},    {"mullins", "gfx703"},
    {"bonaire", "gfx704"}, {"carrizo", "gfx801"},   {"iceland", "gfx802"},   {"tonga", "gfx802"},
    {"fiji", "gfx803"},    {"polaris10", "gfx803"}, {"polaris11", "gfx803"}, {"tongapro", "gfx805"},
    {"stoney", "gfx810"},
};

typedef enum Attribute {
    ATTRIBUTE_WAVE32,
    ATTRIBUTE_WAVE64,
    ATTRIBUTE_FLAT_SCRATCH,
    ATTRIBUTE_XNACK,
    ATTRIBUTE_SRAMECC,
    ATTRIBUTE_CUMODE,
    ATTRIBUTE_COUNT
} Attribute;

static const char attribute_names[ATTRIBUTE_COUNT][20] = {"wavefrontsize32", "wavefrontsize64", "enable-flat-scratch",
                                                          "xnack",           "sramecc",         "cumode"};

/* What the user asked for. SETTING_UNSUPPORTED, which is zero, means nothing. */
typedef struct Request {
    Setting settings[ATTRIBUTE_COUNT];
} Request;

static Setting chosen_setting(bool is_supported, Setting wanted)
{
    if (!is_supported)
        return SETTING_UNSUPPORTED;
    return wanted ? wanted : SETTING_ANY;
}

static bool has_extension(const Target *target, Extension extension)
{
    return target->extensions >> extension & 1;
}

static void set_options(Target *t, const Processor *processor, const Request *request)
{
    const Setting *wanted = request->settings;
    bool wants_wave64 = wanted[ATTRIBUTE_WAVE64] == SETTING_ON ||
                        (wanted[ATTRIBUTE_WAVE32] == SETTING_OFF && wanted[ATTRIBUTE_WAVE64] != SETTING_OFF);
    t->wave_size = t->generation < GFX10 || wants_wave64 ? 64 : 32;
    t->mask_dwords = t->wave_size / 32;
    t->xnack = chosen_setting(processor->traits & XNACK, wanted[ATTRIBUTE_XNACK]);
    t->sramecc = chosen_setting(processor->traits & SRAMECC, wanted[ATTRIBUTE_SRAMECC]);
    t->cumode = t->generation < GFX10 || wanted[ATTRIBUTE_CUMODE] == SETTING_ON;
    t->has_architected_flat_scratch = t->isa == ISA_GFX940 || t->generation >= GFX11;
    t->uses_flat_scratch =
        t->has_architected_flat_scratch || (t->generation >= GFX9 && wanted[ATTRIBUTE_FLAT_SCRATCH] == SETTING_ON);
    t->may_replay = t->xnack == SETTING_ANY || t->xnack == SETTING_ON;
    t->d16_preserves = t->generation >= GFX9 && t->sramecc != SETTING_ANY && t->sramecc != SETTING_ON;
}

static void set_registers(Target *t, const Processor *processor)
{
    t->has_aligned_vgprs = t->has_unified_agprs = t->isa == ISA_GFX90A || t->isa == ISA_GFX940;
    t->has_null_register = t->generation >= GFX10;
    t->has_sgpr_init_bug = processor->traits & SGPR_INIT_BUG;
    t->sgpr_count = t->generation >= GFX10 ? 106 : t->generation == GFX7 ? 104 : 102;
    t->vgpr_count = 256;
    t->agpr_count = t->generation == GFX9 && has_extension(t, EXT_GFX908) ? 256 : 0;
    t->constant_bus = t->generation >= GFX10 ? 2 : 1;
    if (t->generation < GFX10) {
        t->vgpr_file = t->has_unified_agprs ? 512 : 256;
        t->vgpr_granule = t->vgpr_encoding_granule = t->has_unified_agprs ? 8 : 4;
        t->max_waves = t->has_unified_agprs ? 8 : 10;
        return;
    }
    bool is_large = processor->traits & LARGE_VGPR_FILE;
    bool is_rdna1 = !has_extension(t, EXT_GFX1030);
    t->vgpr_file = (uint16_t)((is_large ? 1536 : 1024) / t->mask_dwords);
    t->vgpr_granule = (uint8_t)((is_large ? 24 : is_rdna1 ? 8 : 16) / t->mask_dwords);
    t->vgpr_encoding_granule = 8 / t->mask_dwords;
    t->max_waves = is_rdna1 ? 20 : 16;
}

static void set_memory(Target *t, const Processor *processor)
{
    Generation generation = t->generation;
    bool is_rdna1 = generation == GFX10 && !has_extension(t, EXT_GFX1030);
    t->lds_size = 65536;
    t->has_global = generation >= GFX9;
    if (t->has_global) {
        int32_t limit = generation == GFX10 ? 2048 : 4096;
        t->flat_offsets = (OffsetRange){0, is_rdna1 ? 0 : limit - 1};
        t->global_offsets = (OffsetRange){-limit, limit - 1};
        t->scratch_offsets = (OffsetRange){generation == GFX9 ? 0 : -limit, limit - 1};
    }
    t->buffer_offsets = (OffsetRange){0, 4095};
    t->ds_offsets = (OffsetRange){0, 65535};
    t->smem_offsets = (OffsetRange){0, generation == GFX7 ? INT32_MAX : 0xfffff};
    t->has_addr64 = generation == GFX7;
    t->has_scratch_svs = t->has_architected_flat_scratch;
    t->has_scratch_st = t->has_scratch_svs || has_extension(t, EXT_GFX1030);
    t->has_smem_sgpr_plus_offset = t->has_aperture_registers = t->has_unaligned_lds = generation >= GFX9;
    t->has_unaligned_scratch = t->has_architected_flat_scratch;
    t->has_wide_flat = generation >= GFX9;
    t->has_range_checked_scratch_address = t->lds_needs_m0 = generation < GFX9;
    t->has_returning_global_fadd = t->has_unified_agprs || generation >= GFX11;
    t->has_fine_grained_float_atomics = t->isa == ISA_GFX940;
    t->global_fadd_flushes = generation == GFX9 && t->isa != ISA_GFX940;

    t->max_vmcnt = generation >= GFX9 ? 63 : 15;
    t->max_lgkmcnt = generation >= GFX10 ? 63 : 15;
    t->has_vscnt = t->has_dlc = generation >= GFX10;
    t->has_scope_bits = t->isa == ISA_GFX940;
    t->has_l2_writeback = t->has_unified_agprs;
    t->stores_need_system_scope = processor->traits & SYSTEM_SCOPE_STORES;
    t->has_barrier_back_off = t->has_unified_agprs || generation == GFX10;
}

static void set_alus(Target *t, const Processor *processor)
{
    Generation generation = t->generation;
    t->has_16bit = t->has_inv_2pi = t->has_integer_clamp = t->has_dpp = generation >= GFX8;
    t->has_narrow_sine_range = generation < GFX9;
    t->has_packed_16bit = t->has_carryless_add = generation >= GFX9;
    t->has_packed_f32 = t->has_unified_agprs;
    t->zeroes_high_half = t->has_dpp_broadcasts = t->has_gpr_index_mode = generation == GFX8 || generation == GFX9;
    t->has_fast_fma_f32 = generation >= GFX9 || (processor->traits & FAST_FMA);
    t->has_vop3_literal = t->has_dpp8 = t->has_denorm_mode_instruction = t->has_clauses = generation >= GFX10;
    t->max_clause = generation >= GFX11 ? 32 : 63;
    t->has_sdwa = generation >= GFX8 && generation <= GFX10;
    t->has_sdwa_scalars = t->has_sdwa && generation >= GFX9;
    t->has_vop3_dpp = t->has_delay_alu = t->has_dealloc_vgprs = generation >= GFX11;
    t->has_vopd = generation >= GFX11 && t->wave_size == 32;
    t->has_f64_mfma_neg = t->isa == ISA_GFX940;
    t->export_targets = generation >= GFX11 ? 0x71f1ff : generation == GFX10 ? 0xffffffff0011f3ff : 0xffffffff0000f3ff;
    t->has_movrel = generation != GFX9;
    t->has_packed_work_item_ids = t->has_unified_agprs || generation >= GFX11;
}

static void set_bugs_and_hazards(Target *t, const Processor *processor)
{
    Generation generation = t->generation;
    bool is_rdna1 = generation == GFX10 && !has_extension(t, EXT_GFX1030);
    bool is_rdna3 = generation == GFX11 && !has_extension(t, EXT_SCALAR_FLOAT);
    t->has_user_sgpr_init16_bug = (processor->traits & USER_SGPR_INIT16_BUG) && t->wave_size == 32;
    t->has_negative_unaligned_scratch_bug = t->has_branch_offset_3f_bug = t->has_gfx1010_hazards = is_rdna1;
    t->has_lds_misaligned_bug = is_rdna1 && !t->cumode;
    t->has_svs_swizzle_bug = generation == GFX11;
    t->has_smem_vccz_bug = generation == GFX7;
    t->has_partial_vccz_bug = t->has_wait_state_hazards = generation < GFX10;
    t->has_shift64_high_register_bug = t->isa == ISA_GFX90A;
    t->has_mad_u64_overlap_bug = t->has_trap2_nop_bug = t->has_trans_use_hazard = is_rdna3;
    t->needs_export_priority = generation == GFX11 && !is_rdna3;
    t->has_mfma_inline_constant_bug = t->agpr_count && !t->has_unified_agprs;

    t->has_m0_read_hazards = generation == GFX9;
    t->has_dot_hazards = t->has_unified_agprs;
    t->has_forwarding_hazards = t->isa == ISA_GFX940;
    t->has_cmpx_permlane_hazard = is_rdna1 || generation == GFX11;
    t->has_atomic_denorm_hazard = generation == GFX10;
    t->has_partial_forwarding_hazard = t->has_mask_write_hazard = generation == GFX11 && t->wave_size == 64;
}

static void set_target(Target *target, const Processor *processor, const Request *request, TargetOs os)
{
    static const uint8_t generations[ISA_COUNT] = {GFX7, GFX8, GFX9, GFX9, GFX9, GFX10, GFX11};
    *target = (Target){.name = processor->name,
                       .generation = (Generation)generations[processor->isa],
                       .isa = (Isa)processor->isa,
                       .os = os,
                       .extensions = processor->extensions | HAS(BASE),
                       .elf_machine = processor->elf_machine};
    if (target->generation != GFX9)
        target->extensions |= HAS(GFX908) | HAS(GFX90A) | HAS(GFX940);
    set_options(target, processor, request);
    set_registers(target, processor);
    set_memory(target, processor);
    set_alus(target, processor);
    set_bugs_and_hazards(target, processor);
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
    bool is_missing = (attribute == ATTRIBUTE_XNACK && !(processor->traits & XNACK)) ||
                      (attribute == ATTRIBUTE_SRAMECC && !(processor->traits & SRAMECC)) ||
                      (attribute == ATTRIBUTE_WAVE32 && processor->isa < ISA_GFX10);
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
    if (text_equals(system, TEXT("amdpal")))
        *os = OS_AMDPAL;
    return *os == OS_AMDPAL || text_equals(system, TEXT("amdhsa"));
}

enum {
    ELF_FLAGS_XNACK = 8,
    ELF_FLAGS_SRAMECC = 10
};

bool target_from_elf_flags(Target *target, uint32_t flags, unsigned wave_size)
{
    Request request = {{[ATTRIBUTE_WAVE64] = wave_size == 64 ? SETTING_ON : SETTING_OFF,
                        [ATTRIBUTE_XNACK] = (Setting)(flags >> ELF_FLAGS_XNACK & 3),
                        [ATTRIBUTE_SRAMECC] = (Setting)(flags >> ELF_FLAGS_SRAMECC & 3)}};
    for (size_t i = 0; i < COUNT_OF(processors); i++) {
        if (processors[i].elf_machine == (flags & 0xff)) {
            set_target(target, &processors[i], &request, OS_AMDHSA);
            return true;
        }
    }
    return false;
}

uint32_t target_elf_flags(const Target *target)
{
    /* PAL keeps the flags of code object version 3: a bit for each feature that may be on. */
    if (target->os == OS_AMDPAL) {
        bool may_have_ecc = target->sramecc == SETTING_ANY || target->sramecc == SETTING_ON;
        return target->elf_machine | ((uint32_t)target->may_replay | (uint32_t)may_have_ecc << 1) << ELF_FLAGS_XNACK;
    }
    return target->elf_machine | (uint32_t)target->xnack << ELF_FLAGS_XNACK |
           (uint32_t)target->sramecc << ELF_FLAGS_SRAMECC;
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
