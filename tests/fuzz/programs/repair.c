/* The generator guards nothing in advance. Only a node that some lane made undefined gets a guard, so the compiler
 * also sees bare divisions, shifts and conversions. */
#include "numbers.h"

static Node *without_nans(const Cursor *cursor, Node *value)
{
    Node *is_nan = append_compare(cursor, FCMP_UNO, value, value);
    return append(cursor, IR_SELECT, value->shape, is_nan,
                  new_constant(cursor, value->shape, float_bits(value->shape, 77)), value);
}

static Node *safe_divisor(const Cursor *cursor, const Node *division)
{
    Node *divisor = operand(division, 1);
    const Shape *shape = divisor->shape;
    bool is_signed = division->op == IR_SDIV || division->op == IR_SREM;
    Node *raised = is_signed ? append_with_constant(cursor, IR_ADD, divisor, 1) : divisor;
    Node *is_unsafe = append_compare(cursor, ICMP_ULE, raised, new_constant(cursor, shape, is_signed));
    return append(cursor, IR_SELECT, shape, is_unsafe, new_constant(cursor, shape, 1), divisor);
}

static Node *modulo(const Cursor *cursor, Node *value, unsigned limit)
{
    if (is_power_of_two(limit))
        return append_with_constant(cursor, IR_AND, value, limit - 1);
    return append_with_constant(cursor, IR_UREM, value, limit);
}

static void repair(const Cursor *cursor, Node *node)
{
    Node **last = &vec_last(&node->operands);
    switch (node->op) {
    case IR_UDIV:
    case IR_SDIV:
    case IR_UREM:
    case IR_SREM:
        *last = safe_divisor(cursor, node);
        break;
    case IR_EXTRACT_ELEMENT:
    case IR_INSERT_ELEMENT:
        *last = modulo(cursor, *last, operand(node, 0)->shape->count);
        break;
    case IR_STORE:
    case IR_BITCAST:
    case IR_COPYSIGN:
        *last = without_nans(cursor, *last);
        break;
    case IR_FPTOUI:
    case IR_FPTOSI:
        node->op = node->op == IR_FPTOUI ? IR_FPTOUI_SAT : IR_FPTOSI_SAT;
        break;
    case IR_MINNUM:
    case IR_MAXNUM:
        node->op = node->op == IR_MINNUM ? IR_MINIMUM : IR_MAXIMUM;
        break;
    case IR_FMULADD:
        node->op = IR_FMA;
        break;
    case IR_MEMCPY:
        node->op = IR_MEMMOVE;
        break;
    case IR_ATOMIC_RMW:
        node->op = IR_LOAD;
        node->ordering = ORDER_NONE;
        node->operands.count = 1;
        node->notes = 0;
        break;
    default:
        *last = modulo(cursor, *last, node->shape->bits);
    }
    node->is_undefined = false;
}

void repair_program(Program *program)
{
    for (uint32_t i = 0; i < program->functions.count; i++) {
        Cursor cursor = {.program = program, .function = program->functions.items[i]};
        for (uint32_t j = 0; j < cursor.function->blocks.count; j++) {
            cursor.block = cursor.function->blocks.items[j];
            NodeVec code = cursor.block->code;
            cursor.block->code = (NodeVec){0};
            for (uint32_t k = 0; k < code.count; k++) {
                if (code.items[k]->is_undefined)
                    repair(&cursor, code.items[k]);
                vec_push(program->arena, &cursor.block->code, code.items[k]);
            }
        }
    }
}

static bool was_entered_from(const Block *block, const Block *target)
{
    vec_foreach (const Edge, edge, &block->edges) {
        if (edge->target == target && edge->was_taken)
            return true;
    }
    return false;
}

static bool must_return(const Block *block)
{
    return block->operand && block->operand->op == IR_CALL && block->operand->variant == VARIANT_MUST_TAIL;
}

void prune_program(Program *program)
{
    for (uint32_t i = 0; i < program->functions.count; i++) {
        const Function *function = program->functions.items[i];
        for (uint32_t j = 1; j < function->blocks.count; j++) {
            Block *block = function->blocks.items[j];
            vec_foreach (Edge, edge, &block->edges)
                edge->is_impossible = !was_entered_from(block, edge->target);
            if (!block->has_run && j % 2 && !must_return(block)) {
                block->terminator = IR_UNREACHABLE;
                block->operand = NULL;
                block->edges.count = 0;
            }
        }
    }
}
