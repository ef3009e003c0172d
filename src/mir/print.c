/* The machine IR as text, for dumps and messages. Nothing reads it back.
 *
 * %s7, %v7 and %a7 are temporary 7 in its bank, "@v3" is its register, and brackets hold the dwords of one operand. */
#include "mir/build.h"
#include "mir/passes.h"

static const char bank_letters[] = "sva";

static void print_operand(const MirFunction *function, MirOperand operand, Buffer *out)
{
    switch ((MirOperandKind)operand.kind) {
    case MIR_ABSENT:
        buffer_string(out, "off");
        return;
    case MIR_REGISTER:
        register_print(operand.reg, 1, out);
        return;
    case MIR_IMMEDIATE: {
        uint64_t bits = operand_bits(mir_constant_operand(operand));
        if (bits + 16 <= 80)
            buffer_signed(out, (int64_t)bits);
        else
            buffer_hex(out, bits);
        return;
    }
    case MIR_SYMBOL:
        buffer_char(out, '@');
        buffer_text(out, ir_global(function->source->module, operand.value)->name);
        return;
    case MIR_UNDEF:
        buffer_format(out, "undef.%c", bank_letters[operand.value]);
        break;
    case MIR_TEMP:
        buffer_format(out, "%%%c%u", bank_letters[mir_bank(function, operand.value)], operand.value);
        break;
    }
    if (function->layout.count || (operand.flags & MIR_FIXED)) {
        buffer_char(out, '@');
        register_print(operand.reg, 1, out);
    }
    if (operand.flags & MIR_TIED)
        buffer_string(out, ":tied");
    if (operand.flags & MIR_EARLY)
        buffer_string(out, ":early");
    if (operand.flags & MIR_KILL)
        buffer_string(out, ":kill");
}

static void print_operands(const MirFunction *function, const MirOperand *first, unsigned count, Buffer *out)
{
    for (const MirOperand *at = first, *end = first + count; at != end;) {
        unsigned size = mir_operand_size(at, end);
        buffer_string(out, at == first ? "" : ", ");
        buffer_string(out, size > 1 ? "[" : "");
        for (unsigned i = 0; i < size; i++) {
            buffer_string(out, i ? " " : "");
            print_operand(function, *at++, out);
        }
        buffer_string(out, size > 1 ? "]" : "");
    }
}

static void print_field(const char *name, int64_t value, Buffer *out)
{
    if (value) {
        buffer_format(out, " %s:", name);
        buffer_signed(out, value);
    }
}

static void print_modifiers(const MirInstr *instr, Buffer *out)
{
    const Modifiers *mods = &instr->modifiers;
    print_field("neg", mods->neg, out);
    print_field("abs", mods->abs, out);
    print_field("neg_hi", mods->neg_hi, out);
    print_field("op_sel", mods->op_sel, out);
    print_field(opcode_is(instr->opcode, OPF_MIX) ? "mix_f16" : "hi_from_low", mods->hi_from_low, out);
    print_field("clamp", mods->clamp, out);
    print_field("omod", mods->omod, out);

    Format format = opcode_format(instr->opcode);
    if (mods->variant == VARIANT_SDWA) {
        buffer_format(out, " sdwa:%u,%u,%u", mods->sdwa.dst_sel, mods->sdwa.src_sel[0], mods->sdwa.src_sel[1]);
        print_field("sext", mods->sdwa.sext, out);
    } else if (mods->variant == VARIANT_DPP16 || mods->variant == VARIANT_DPP8) {
        buffer_format(out, " dpp:%#x", mods->dpp.control);
    } else if (format == FORMAT_EXP) {
        buffer_format(out, " target:%u", mods->exp.target);
    } else if (format == FORMAT_SMEM || format == FORMAT_DS || opcode_is_vmem(instr->opcode)) {
        print_field("offset", mods->offset, out);
        print_field("offset1", mods->offset1, out);
        print_field("cache", mods->cache, out);
        print_field("address_mode", mods->address_mode, out);
    }
}

void mir_print_instr(const MirFunction *function, const MirInstr *instr, Buffer *out)
{
    static const char *const flag_names[] = {" ordered", " invariant", " spill", " reload", " got", " soft"};

    print_operands(function, mir_defs(instr), instr->def_count, out);
    buffer_string(out, instr->def_count ? " = " : "");
    for (const char *c = mir_opcode_name(instr->opcode); *c; c++)
        buffer_char(out, (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c));
    buffer_string(out, instr->use_count ? " " : "");
    print_operands(function, mir_uses(instr), instr->use_count, out);
    if (mir_is_pseudo(instr))
        print_field("detail", instr->detail, out);
    else
        print_modifiers(instr, out);
    for (unsigned i = 0; i < COUNT_OF(flag_names); i++)
        if (instr->flags >> i & 1)
            buffer_string(out, flag_names[i]);
}

static void print_edges(const char *name, const MirEdges *edges, Buffer *out)
{
    buffer_format(out, " %s(", name);
    vec_foreach (const BlockId, predecessor, &edges->predecessors)
        buffer_format(out, "b%u ", *predecessor);
    buffer_string(out, "->");
    for (uint32_t i = 0; i < edges->successor_count; i++)
        buffer_format(out, " b%u", edges->successors[i]);
    buffer_char(out, ')');
}

static void print_block(const MirFunction *function, BlockId id, Buffer *out)
{
    const MirBlock *block = mir_block(function, id);
    buffer_format(out, "b%u:", id);
    print_edges("wave", &block->edges[WAVE], out);
    if (block->has_lanes)
        print_edges("lanes", &block->edges[LANES], out);
    print_field("depth", block->loop_depth, out);
    print_field("loop_end", block->loop_end, out);
    buffer_char(out, '\n');

    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        vec_foreach (const MirPhi, phi, &block->edges[graph].phis) {
            buffer_string(out, "    ");
            print_operand(function, phi->def, out);
            buffer_string(out, " = phi ");
            print_operands(function, phi->operands, block->edges[graph].predecessors.count, out);
            buffer_char(out, '\n');
        }
    }
    vec_foreach (const MirInstr, instr, &block->code) {
        buffer_string(out, "    ");
        mir_print_instr(function, instr, out);
        buffer_char(out, '\n');
    }
}

void mir_print(const MirFunction *function, Buffer *out)
{
    buffer_string(out, "function @");
    buffer_text(out, ir_global(function->source->module, function->source->global)->name);
    print_field("frame", function->frame.size, out);
    buffer_char(out, '\n');
    uint32_t count = function->layout.count ? function->layout.count : function->blocks.count;
    for (uint32_t i = 0; i < count; i++)
        print_block(function, function->layout.count ? function->layout.items[i] : i, out);
    buffer_char(out, '\n');
}
