/* The order of operands in assembly, and the names of registers, modifiers and fields. */
#include "isa/text/syntax.h"

#include <stdio.h>

#define SOURCE(index) (SLOT_SOURCE0 + (index))

static Slots flat_slots(const OpcodeInfo *info, bool has_result)
{
    static const uint8_t load[] = {SLOT_DEF0, SOURCE(0), SOURCE(1)};
    static const uint8_t with_data[] = {SLOT_DEF0, SOURCE(0), SOURCE(2), SOURCE(1)};
    bool is_load = info->flags & OPF_LOAD;
    unsigned first = !(info->flags & OPF_ATOMIC ? has_result : info->def_count);
    unsigned end = (is_load ? 3U : 4U) - (info->format == FORMAT_FLAT);
    return (Slots){(is_load ? load : with_data) + first, end - first};
}

Slots assembly_slots(const Target *target, const Instr *instr, bool has_result)
{
    static const uint8_t data_first[] = {SOURCE(3), SOURCE(0), SOURCE(1), SOURCE(2)};
    static const uint8_t exchanged[] = {SLOT_DEF0, SOURCE(0), SOURCE(2), SOURCE(1)};
    const OpcodeInfo *info = opcode_info(instr->opcode);
    unsigned defs = info->def_count;
    unsigned sources = explicit_source_count(info);
    if (info->format >= FORMAT_FLAT && info->format <= FORMAT_SCRATCH && sources)
        return flat_slots(info, has_result);
    if (info->format == FORMAT_MUBUF && sources > 3)
        return (Slots){data_first, 4};
    if (info->format == FORMAT_DS && exchanges_ds_data(target, instr->opcode))
        return defs ? (Slots){exchanged, 4} : (Slots){exchanged + 1, 3};
    if (writes_only_exec(target, info))
        defs = 0;
    else if (info->flags & OPF_SWAPS)
        sources = 0;
    else if (instr->mods.variant >= VARIANT_DUAL_X && info->sources[2] == OT_MASK)
        sources = 2;
    return slots_in_order(defs, sources);
}

const NamedValue register_names[] = {{"vcc_lo", REG_VCC},
                                     {"exec_lo", REG_EXEC},
                                     {"m0", REG_M0},
                                     {"null", REG_NULL},
                                     {"vcc_hi", REG_VCC_HI},
                                     {"exec_hi", REG_EXEC_HI},
                                     {"flat_scratch_lo", REG_FLAT_SCRATCH},
                                     {"flat_scratch_hi", REG_FLAT_SCRATCH_HI},
                                     {"xnack_mask_lo", REG_XNACK_MASK},
                                     {"xnack_mask_hi", REG_XNACK_MASK_HI},
                                     {"src_shared_base", REG_SHARED_BASE},
                                     {"src_shared_limit", REG_SHARED_LIMIT},
                                     {"src_private_base", REG_PRIVATE_BASE},
                                     {"src_private_limit", REG_PRIVATE_LIMIT},
                                     {"src_vccz", REG_VCCZ},
                                     {"src_execz", REG_EXECZ},
                                     {"src_scc", REG_SCC},
                                     {"vccz", REG_VCCZ},
                                     {"execz", REG_EXECZ},
                                     {"scc", REG_SCC},
                                     {"", 0}};

const NamedValue register_pair_names[] = {
    {"vcc", REG_VCC}, {"exec", REG_EXEC}, {"flat_scratch", REG_FLAT_SCRATCH}, {"xnack_mask", REG_XNACK_MASK}, {"", 0}};

const NamedValue inline_float_names[] = {{"0.5", 240},  {"-0.5", 241}, {"1.0", 242},  {"-1.0", 243},       {"2.0", 244},
                                         {"-2.0", 245}, {"4.0", 246},  {"-4.0", 247}, {"0.15915494", 248}, {"", 0}};

const NamedValue counter_names[] = {{"vmcnt(", VMCNT}, {"expcnt(", EXPCNT}, {"lgkmcnt(", LGKMCNT}, {"", 0}};

const NamedValue relocation_names[] = {{"@rel32@lo", RELOC_REL32_LO},
                                       {"@rel32@hi", RELOC_REL32_HI},
                                       {"@gotpcrel32@lo", RELOC_GOTPCREL32_LO},
                                       {"@gotpcrel32@hi", RELOC_GOTPCREL32_HI},
                                       {"@abs32@lo", RELOC_ABS32_LO},
                                       {"@abs32@hi", RELOC_ABS32_HI},
                                       {"", 0}};

const NamedValue sdwa_select_names[] = {
    {"DWORD", SDWA_DWORD},  {"BYTE_0", SDWA_BYTE0}, {"BYTE_1", SDWA_BYTE1}, {"BYTE_2", SDWA_BYTE2},
    {"BYTE_3", SDWA_BYTE3}, {"WORD_0", SDWA_WORD0}, {"WORD_1", SDWA_WORD1}, {"", 0}};

const NamedValue sdwa_unused_names[] = {
    {"UNUSED_PAD", SDWA_PAD}, {"UNUSED_SEXT", SDWA_SEXT}, {"UNUSED_PRESERVE", SDWA_PRESERVE}, {"", 0}};

const NamedValue dpp_row_names[] = {{"row_shl", DPP_ROW_SHL},
                                    {"row_shr", DPP_ROW_SHR},
                                    {"row_ror", DPP_ROW_ROR},
                                    {"row_share", DPP_ROW_SHARE},
                                    {"row_xmask", DPP_ROW_XMASK},
                                    {"row_newbcast", DPP_ROW_SHARE},
                                    {"", 0}};

const NamedValue dpp_fixed_names[] = {
    {"wave_shl:1", DPP_WAVE_SHL},      {"wave_rol:1", DPP_WAVE_ROL},      {"wave_shr:1", DPP_WAVE_SHR},
    {"wave_ror:1", DPP_WAVE_ROR},      {"row_mirror", DPP_ROW_MIRROR},    {"row_half_mirror", DPP_ROW_HALF_MIRROR},
    {"row_bcast:15", DPP_ROW_BCAST15}, {"row_bcast:31", DPP_ROW_BCAST31}, {"", 0}};

const NamedValue delay_id_names[] = {{"NO_DEP", 0},
                                     {"VALU_DEP_1", 1},
                                     {"VALU_DEP_2", 2},
                                     {"VALU_DEP_3", 3},
                                     {"VALU_DEP_4", 4},
                                     {"TRANS32_DEP_1", 5},
                                     {"TRANS32_DEP_2", 6},
                                     {"TRANS32_DEP_3", 7},
                                     {"FMA_ACCUM_CYCLE_1", 8},
                                     {"SALU_CYCLE_1", 9},
                                     {"SALU_CYCLE_2", 10},
                                     {"SALU_CYCLE_3", 11},
                                     {"", 0}};

const NamedValue delay_skip_names[] = {{"SAME", 0},   {"NEXT", 1},   {"SKIP_1", 2}, {"SKIP_2", 3},
                                       {"SKIP_3", 4}, {"SKIP_4", 5}, {"", 0}};

const NamedValue index_mode_names[] = {{"SRC0", 1}, {"SRC1", 2}, {"SRC2", 4}, {"DST", 8}, {"", 0}};

const NamedValue export_target_names[] = {
    {"param", 32}, {"dual_src_blend", 21}, {"prim", 20}, {"pos", 12}, {"null", 9}, {"mrtz", 8}, {"mrt", 0}, {"", 0}};

const NamedValue *cache_bit_names(const Target *target, Format format)
{
    static const NamedValue classic[] = {{"glc", CACHE_GLC}, {"slc", CACHE_SLC}, {"dlc", CACHE_DLC}, {"", 0}};
    static const NamedValue scoped[] = {{"sc0", CACHE_SC0}, {"nt", CACHE_NT}, {"sc1", CACHE_SC1}, {"", 0}};
    return target->has_scope_bits && format != FORMAT_SMEM ? scoped : classic;
}

const NamedValue scope_names[] = {{"SCOPE_CU", 0},
                                  {"SCOPE_SE", CACHE_SCOPE_SE},
                                  {"SCOPE_DEV", CACHE_SCOPE_DEV},
                                  {"SCOPE_SYS", CACHE_SCOPE_SYS},
                                  {"", 0}};

const NamedValue *hint_names(Opcode opcode)
{
    static const NamedValue loads[] = {{"TH_LOAD_RT", 0},
                                       {"TH_LOAD_NT", 1},
                                       {"TH_LOAD_HT", 2},
                                       {"TH_LOAD_BYPASS", 3 | CACHE_SCOPE_SYS},
                                       {"TH_LOAD_LU", 3},
                                       {"TH_LOAD_NT_RT", 4},
                                       {"TH_LOAD_RT_NT", 5},
                                       {"TH_LOAD_NT_HT", 6},
                                       {"", 0}};
    static const NamedValue stores[] = {{"TH_STORE_RT", 0},    {"TH_STORE_NT", 1},
                                        {"TH_STORE_HT", 2},    {"TH_STORE_BYPASS", 3 | CACHE_SCOPE_SYS},
                                        {"TH_STORE_WB", 3},    {"TH_STORE_NT_RT", 4},
                                        {"TH_STORE_RT_NT", 5}, {"TH_STORE_NT_HT", 6},
                                        {"TH_STORE_NT_WB", 7}, {"", 0}};
    static const NamedValue atomics[] = {{"TH_ATOMIC_RT", 0},
                                         {"TH_ATOMIC_RETURN", 1},
                                         {"TH_ATOMIC_NT", 2},
                                         {"TH_ATOMIC_NT_RETURN", 3},
                                         {"TH_ATOMIC_CASCADE_RT", 4},
                                         {"TH_ATOMIC_CASCADE_NT", 6},
                                         {"", 0}};
    return opcode_is(opcode, OPF_ATOMIC) ? atomics : opcode_is(opcode, OPF_STORE) ? stores : loads;
}

const char *form_name(Format format, unsigned bit)
{
    return bit == WITH_TFE ? "tfe" : format == FORMAT_DS ? "gds" : "lds";
}

void spell_buffer_format(const Target *target, unsigned number, char text[MAX_FORMAT_SPELLING])
{
    static const char kinds[][8] = {"UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "", "FLOAT"};
    BufferFormat format = buffer_format_of(target->buffer_formats, number);
    char widths[20] = "";
    for (unsigned i = COUNT_OF(format.widths), length = 0; i--;)
        if (format.widths[i])
            length += (unsigned)snprintf(widths + length, sizeof widths - length, "_%u", format.widths[i]);
    const char *kind = kinds[format.kind];
    if (!widths[0])
        (void)snprintf(text, MAX_FORMAT_SPELLING, "%u", number);
    else if (target->buffer_formats != FORMATS_GFX7)
        (void)snprintf(text, MAX_FORMAT_SPELLING, "[BUF_FMT%s_%s]", widths, kind);
    else if (format.kind == NUMBER_UNORM)
        (void)snprintf(text, MAX_FORMAT_SPELLING, "[BUF_DATA_FORMAT%s]", widths);
    else if (!strcmp(widths, "_8"))
        (void)snprintf(text, MAX_FORMAT_SPELLING, "[BUF_NUM_FORMAT_%s]", kind);
    else
        (void)snprintf(text, MAX_FORMAT_SPELLING, "[BUF_DATA_FORMAT%s,BUF_NUM_FORMAT_%s]", widths, kind);
}

const NamedValue *hwreg_names(const Target *target)
{
    static const NamedValue wave_names[] = {{"HW_REG_WAVE_MODE", HWREG_MODE},
                                            {"HW_REG_WAVE_STATUS", HWREG_STATUS},
                                            {"HW_REG_WAVE_EXCP_FLAG_USER", HWREG_EXCP_FLAG_USER},
                                            {"HW_REG_MODE", HWREG_MODE},
                                            {"HW_REG_STATUS", HWREG_STATUS},
                                            {"HW_REG_SHADER_CYCLES_LO", HWREG_SHADER_CYCLES},
                                            {"HW_REG_SHADER_CYCLES_HI", HWREG_SHADER_CYCLES_HI},
                                            {"", 0}};
    if (target->has_wave_hwreg_names)
        return wave_names;
    /* Each other target knows a tail of this list. flat_scratch is either here, or among the SGPRs. */
    static const NamedValue names[] = {{"HW_REG_FLAT_SCR_LO", HWREG_FLAT_SCR_LO},
                                       {"HW_REG_FLAT_SCR_HI", HWREG_FLAT_SCR_HI},
                                       {"HW_REG_SH_MEM_BASES", HWREG_SH_MEM_BASES},
                                       {"HW_REG_MODE", HWREG_MODE},
                                       {"HW_REG_STATUS", HWREG_STATUS},
                                       {"HW_REG_TRAPSTS", 3},
                                       {"HW_REG_GPR_ALLOC", 5},
                                       {"HW_REG_LDS_ALLOC", 6},
                                       {"HW_REG_IB_STS", 7},
                                       {"", 0}};
    return names + (!target->codes.flat_scratch ? 0 : target->has_aperture_registers ? 2 : 3);
}

const NamedValue *message_names(const Target *target)
{
    static const NamedValue names[] = {{"MSG_DEALLOC_VGPRS", MSG_DEALLOC_VGPRS},
                                       {"MSG_RTN_GET_DOORBELL", 128},
                                       {"MSG_RTN_GET_REALTIME", 131},
                                       {"MSG_INTERRUPT", 1},
                                       {"", 0}};
    return names + (target_has_opcode(target, OP_S_SENDMSG_RTN_B32) ? 0 : 3);
}

const char *name_of_value(const NamedValue *list, unsigned value)
{
    for (; list->name[0]; list++)
        if (list->value == value)
            return list->name;
    return NULL;
}

ImmediateSyntax immediate_syntax(Opcode opcode)
{
    switch (opcode) {
    case OP_S_WAITCNT:
        return IMMEDIATE_WAITCNT;
    case OP_S_GETREG_B32:
    case OP_S_SETREG_B32:
    case OP_S_SETREG_IMM32_B32:
        return IMMEDIATE_HWREG;
    case OP_S_SENDMSG:
    case OP_S_SENDMSGHALT:
    case OP_S_SENDMSG_RTN_B32:
    case OP_S_SENDMSG_RTN_B64:
        return IMMEDIATE_MESSAGE;
    case OP_S_DELAY_ALU:
        return IMMEDIATE_DELAY;
    case OP_S_SET_GPR_IDX_ON:
    case OP_S_SET_GPR_IDX_MODE:
        return IMMEDIATE_INDEX_MODE;
    case OP_S_WAITCNT_DEPCTR:
    case OP_S_CLAUSE:
    case OP_S_INST_PREFETCH:
    case OP_S_ROUND_MODE:
    case OP_S_TTRACEDATA_IMM:
    case OP_S_WAIT_EVENT:
        return IMMEDIATE_HEX;
    default:
        if (opcode >= OP_S_WAIT_LOADCNT && opcode <= OP_S_WAIT_STORECNT_DSCNT)
            return IMMEDIATE_HEX;
        return opcode_format(opcode) == FORMAT_SOPK && !opcode_is(opcode, OPF_BRANCH) ? IMMEDIATE_HEX
                                                                                      : IMMEDIATE_DECIMAL;
    }
}
