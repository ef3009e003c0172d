/* Everything in the text of machine IR but operands and edges. The printer and the reader expand the same rows:
 *
 *     FIELD(kind, when it applies, its words, where it is kept, its bits, its value if the text leaves it out) */
#pragma once

#include "mir/mir.h"

typedef enum FieldKind {
    FIELD_NUMBER,   /* word:-12 */
    FIELD_HEX,      /* word:0xc */
    FIELD_REGISTER, /* word:v12 */
    FIELD_CHOICE,   /* One of the words, which count from 0. */
    FIELD_SET,      /* Any of the words, one for each bit. */
} FieldKind;

/* The lines before a function's first block. */
typedef enum HeaderLine {
    LINE_FUNCTION,
    LINE_TARGET,
    LINE_INPUTS,
    LINE_FRAME,
    LINE_ALLOCATION,
    LINE_RESOURCES,
    LINE_COUNT
} HeaderLine;

#define LINE_WORDS "function target inputs frame allocation resources"
#define STAGE_WORDS "selected allocated lowered finished"
#define OPERAND_FLAG_WORDS "joined fixed tied early kill"
#define ORDER_WORDS "sgpr_order vgpr_order agpr_order"
#define BANK_LETTERS "sva"

enum {
    LONGEST_RANGE = 32 /* Of registers, as in v[0:31]. */
};

static inline char lower_case(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* A name with any other is in quotes. */
static inline bool is_name_character(char c)
{
    return (lower_case(c) >= 'a' && lower_case(c) <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '.' || c == '$';
}

/* Empty past the last. */
static inline Text nth_word(const char *words, unsigned index)
{
    for (; index && *words; words++)
        index -= *words == ' ';
    return (Text){words, (uint32_t)strcspn(words, " ")};
}

/* Where the opcode usually goes. */
static inline AddressSpace usual_space(Format format)
{
    return format == FORMAT_DS        ? SPACE_LDS
           : format == FORMAT_SMEM    ? SPACE_CONSTANT
           : format == FORMAT_SCRATCH ? SPACE_PRIVATE
           : format == FORMAT_FLAT    ? SPACE_FLAT
                                      : SPACE_GLOBAL;
}

/* A pseudo-instruction has no format and no flags. */
static inline const OpcodeInfo *fields_info(const MirInstr *instr)
{
    return opcode_info(mir_is_pseudo(instr) ? OP_INVALID : (Opcode)instr->opcode);
}

/* clang-format off */

/* Of `function`, whose IrFunction is `source`, on `line`. */
#define FUNCTION_FIELDS(FIELD) \
    FIELD(FIELD_CHOICE, line == LINE_FUNCTION, "callable kernel gfx_callable compute_shader pixel_shader " \
          "vertex_shader geometry_shader export_shader hull_shader local_shader", \
          source->signature.convention, 4, CONVENTION_KERNEL) \
    FIELD(FIELD_CHOICE, line == LINE_FUNCTION, "unoptimised optimised", function->optimise, 1, 1) \
    FIELD(FIELD_NUMBER, line == LINE_FUNCTION, "max_sgprs", source->attributes.max_sgprs, 32, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FUNCTION, "max_vgprs", source->attributes.max_vgprs, 32, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FUNCTION, "min_waves", source->attributes.min_waves, 32, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FUNCTION, "max_waves", source->attributes.max_waves, 32, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FUNCTION, "max_group_size", source->attributes.max_group_size, 11, 0) \
    FIELD(FIELD_SET, line == LINE_FUNCTION, "own_table", source->attributes.has_high_table_address, 1, 0) \
    FIELD(FIELD_HEX, line == LINE_FUNCTION, "table_high", source->attributes.high_table_address, 32, 0) \
    FIELD(FIELD_SET, line == LINE_FUNCTION, "names_agprs", source->attributes.names_agprs, 1, 0) \
    FIELD(FIELD_SET, line == LINE_INPUTS, "private_segment_buffer dispatch_ptr queue_ptr kernarg_segment_ptr " \
          "dispatch_id flat_scratch_init private_segment_size group_id_x group_id_y group_id_z group_info wave_offset", \
          function->summary->inputs, KERNEL_INPUT_COUNT, 0) \
    FIELD(FIELD_NUMBER, line == LINE_INPUTS && (function->summary->inputs >> INPUT_KERNARG_SEGMENT_PTR & 1), \
          "preloaded", function->summary->preloaded_dwords, 4, 0) \
    FIELD(FIELD_NUMBER, line == LINE_INPUTS, "shader_sgprs", function->summary->shader_sgprs, 6, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FRAME, "size", function->frame.size, 32, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FRAME, "alignment", function->frame.alignment, 17, 4) \
    FIELD(FIELD_NUMBER, line == LINE_FRAME, "incoming", function->frame.incoming_size, 32, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FRAME, "outgoing", function->frame.outgoing_size, 32, 0) \
    FIELD(FIELD_SET, line == LINE_FRAME, "calls", function->frame.has_calls, 1, 0) \
    FIELD(FIELD_SET, line == LINE_FRAME && function->frame.has_calls, "foreign_calls", \
          function->frame.has_foreign_calls, 1, 0) \
    FIELD(FIELD_SET, line == LINE_FRAME && function->frame.has_calls, "gfx_calls", function->frame.has_gfx_calls, 1, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FRAME, "result_vgprs", function->frame.result_vgprs, 8, 0) \
    FIELD(FIELD_REGISTER, line == LINE_FRAME && function->frame.has_calls, "first_kept_vgpr", \
          function->first_kept_vgpr, 10, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FRAME, "first_whole_vgpr", function->first_whole_vgpr, 9, 0) \
    FIELD(FIELD_NUMBER, line == LINE_FRAME, "whole_vgprs", function->whole_vgpr_count, 9, 0) \
    FIELD(FIELD_SET, line == LINE_FRAME, "dynamic_allocas", function->frame.has_dynamic_allocas, 1, 0) \
    FIELD(FIELD_SET, line == LINE_FRAME, "flat_scratch", function->frame.needs_flat_scratch, 1, 0) \
    FIELD(FIELD_NUMBER, line == LINE_ALLOCATION, "sgpr_peak", function->usage[BANK_SGPR].peak, 24, 0) \
    FIELD(FIELD_NUMBER, line == LINE_ALLOCATION, "vgpr_peak", function->usage[BANK_VGPR].peak, 24, 0) \
    FIELD(FIELD_NUMBER, line == LINE_ALLOCATION, "agpr_peak", function->usage[BANK_AGPR].peak, 24, 0) \
    FIELD(FIELD_NUMBER, line == LINE_ALLOCATION, "sgpr_slots", function->usage[BANK_SGPR].slot_count, 20, 0) \
    FIELD(FIELD_NUMBER, line == LINE_ALLOCATION, "vgpr_slots", function->usage[BANK_VGPR].slot_count, 20, 0) \
    FIELD(FIELD_NUMBER, line == LINE_ALLOCATION, "agpr_slots", function->usage[BANK_AGPR].slot_count, 20, 0) \
    FIELD(FIELD_NUMBER, line == LINE_RESOURCES, "sgprs", function->summary->own.sgprs, 7, 0) \
    FIELD(FIELD_NUMBER, line == LINE_RESOURCES, "vgprs", function->summary->own.vgprs, 9, 0) \
    FIELD(FIELD_NUMBER, line == LINE_RESOURCES, "agprs", function->summary->own.agprs, 9, 0) \
    FIELD(FIELD_NUMBER, line == LINE_RESOURCES, "scratch", function->summary->own.scratch_size, 32, 0) \
    FIELD(FIELD_SET, line == LINE_RESOURCES, "vcc", function->summary->own.uses_vcc, 1, 0) \
    FIELD(FIELD_SET, line == LINE_RESOURCES, "flat_scratch", function->summary->own.uses_flat_scratch, 1, 0)

#define BLOCK_FIELDS(FIELD) \
    FIELD(FIELD_NUMBER, true, "depth", block->loop_depth, 24, 0) \
    FIELD(FIELD_NUMBER, true, "loop_end", block->loop_end, 24, 0)

/* Of `instr`, with its `mods` and its fields_info `info`. */
#define IS_VALU (info->format == FORMAT_VALU || info->format == FORMAT_VOP3P)
#define IS_MEMORY (info->format == FORMAT_SMEM || (info->format >= FORMAT_DS && info->format <= FORMAT_MUBUF))
#define IS_DPP (mods->variant == VARIANT_DPP16 || mods->variant == VARIANT_DPP8)
#define SDWA_WORDS(side) side ":dword " side ":byte0 " side ":byte1 " side ":byte2 " side ":byte3 " side ":word0 " side ":word1"
#define INSTR_FIELDS(FIELD) \
    FIELD(FIELD_NUMBER, IS_VALU, "neg", mods->neg, 3, 0) \
    FIELD(FIELD_NUMBER, IS_VALU, "abs", mods->abs, 3, 0) \
    FIELD(FIELD_NUMBER, IS_VALU, "neg_hi", mods->neg_hi, 3, 0) \
    FIELD(FIELD_NUMBER, IS_VALU, "op_sel", mods->op_sel, 4, 0) \
    FIELD(FIELD_NUMBER, IS_VALU, info->flags & OPF_MIX ? "mix_f16" : "hi_from_low", mods->hi_from_low, 3, 0) \
    FIELD(FIELD_SET, IS_VALU, "clamp", mods->clamp, 1, 0) \
    FIELD(FIELD_CHOICE, IS_VALU, "mul:1 mul:2 mul:4 div:2", mods->omod, 2, 0) \
    FIELD(FIELD_CHOICE, IS_VALU && !(info->flags & OPF_MFMA), "plain vop3 sdwa dpp16 dpp8", mods->variant, 3, 0) \
    FIELD(FIELD_CHOICE, mods->variant == VARIANT_SDWA, SDWA_WORDS("dst"), mods->sdwa.dst_sel, 3, 0) \
    FIELD(FIELD_CHOICE, mods->variant == VARIANT_SDWA, "unused:pad unused:sext unused:preserve", \
          mods->sdwa.dst_unused, 2, 0) \
    FIELD(FIELD_CHOICE, mods->variant == VARIANT_SDWA, SDWA_WORDS("src0"), mods->sdwa.src_sel[0], 3, 0) \
    FIELD(FIELD_CHOICE, mods->variant == VARIANT_SDWA, SDWA_WORDS("src1"), mods->sdwa.src_sel[1], 3, 0) \
    FIELD(FIELD_NUMBER, mods->variant == VARIANT_SDWA, "sext", mods->sdwa.sext, 2, 0) \
    FIELD(FIELD_HEX, IS_DPP, "control", mods->dpp.control, 24, 0) \
    FIELD(FIELD_HEX, IS_DPP, "row_mask", mods->dpp.row_mask, 4, 0) \
    FIELD(FIELD_HEX, IS_DPP, "bank_mask", mods->dpp.bank_mask, 4, 0) \
    FIELD(FIELD_SET, IS_DPP, "bound_ctrl", mods->dpp.bound_ctrl, 1, 0) \
    FIELD(FIELD_SET, IS_DPP, "fetch_inactive", mods->dpp.fetch_inactive, 1, 0) \
    FIELD(FIELD_NUMBER, info->flags & OPF_MFMA, "cbsz", mods->mfma.cbsz, 3, 0) \
    FIELD(FIELD_NUMBER, info->flags & OPF_MFMA, "abid", mods->mfma.abid, 4, 0) \
    FIELD(FIELD_NUMBER, info->flags & OPF_MFMA, "blgp", mods->mfma.blgp, 3, 0) \
    FIELD(FIELD_NUMBER, info->flags & OPF_SCALED, "scale_byte_a", mods->mfma.scale_bytes[0], 2, 0) \
    FIELD(FIELD_NUMBER, info->flags & OPF_SCALED, "scale_byte_b", mods->mfma.scale_bytes[1], 2, 0) \
    FIELD(FIELD_HEX, info->flags & OPF_TRUTH_TABLE, "truth_table", mods->truth_table, 8, 0) \
    FIELD(FIELD_NUMBER, info->format == FORMAT_EXP, "target", mods->exp.target, 6, 0) \
    FIELD(FIELD_SET, info->format == FORMAT_EXP, "done", mods->exp.done, 1, 0) \
    FIELD(FIELD_SET, info->format == FORMAT_EXP, "compressed", mods->exp.compressed, 1, 0) \
    FIELD(FIELD_SET, info->format == FORMAT_EXP, "valid_mask", mods->exp.valid_mask, 1, 0) \
    FIELD(FIELD_NUMBER, IS_MEMORY, "offset", *(uint32_t *)&mods->offset, 32, 0) \
    FIELD(FIELD_NUMBER, IS_MEMORY, "offset1", mods->offset1, 8, 0) \
    FIELD(FIELD_NUMBER, info->flags & OPF_TYPED, "format", mods->format, 7, 0) \
    FIELD(FIELD_SET, IS_MEMORY, "offen idxen addr64", mods->address_mode, 3, 0) \
    FIELD(FIELD_SET, IS_MEMORY, "glc slc dlc sc1 dev", mods->cache, 5, 0) \
    FIELD(FIELD_CHOICE, IS_MEMORY, "flat global region lds constant private constant32 buffer resource", \
          instr->access.space, 4, usual_space(info->format)) \
    FIELD(FIELD_NUMBER, info->format == FORMAT_DS, "align_log2", instr->access.alignment_log2, 5, 2) \
    FIELD(FIELD_NUMBER, IS_MEMORY, "object", instr->access.object, OBJECT_BITS, 0) \
    FIELD(FIELD_CHOICE, IS_MEMORY, "changing unwritten_so_far unwritten_here unchanging", instr->access.constancy, 2, 0) \
    FIELD(FIELD_SET, instr->opcode == MIR_WAIT, "loads stores lds exports scalars scalar_reads", instr->detail, 6, 0) \
    FIELD(FIELD_SET, instr->opcode == MIR_SCHEDULE_BARRIER, "stops_all", instr->detail, 1, 0) \
    FIELD(FIELD_NUMBER, instr->opcode == MIR_SCHEDULE_GROUP, "picks", instr->detail, 32, 0) \
    FIELD(FIELD_NUMBER, instr->opcode == MIR_SPILL || instr->opcode == MIR_RELOAD, "slot", instr->detail, 20, 0) \
    FIELD(FIELD_CHOICE, instr->opcode == MIR_EDGE, "first second both", instr->detail, 2, 2) \
    FIELD(FIELD_NUMBER, instr->opcode == MIR_SYMBOL_ADDRESS, "offset", instr->detail, 32, 0) \
    FIELD(FIELD_SET, true, "ordered spill reload got apart", instr->flags, 5, 0)

/* clang-format on */
