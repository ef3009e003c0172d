/* Functions: the lines of their headers, and the labels of their blocks. */
#include "ir/module.h"
#include "mir/read/reader.h"

enum {
    SPARE_TEMPS = 1 << 20,
    SPARE_TEMPS_PER_BYTE = 4,
};

static void reset_function_fields(MirFunction *function, IrFunction *source)
{
    for (HeaderLine line = 0; line < LINE_COUNT; line++) {
        FUNCTION_FIELDS(RESET_FIELD)
    }
}

static bool accept_function_field(Reader *reader, HeaderLine line, IrFunction *source)
{
    MirFunction *function = reader->function;
    uint32_t value;
    FUNCTION_FIELDS(READ_FIELD)
    return false;
}

static bool accept_used_registers(Reader *reader)
{
    if (!accept_token(reader, "used:"))
        return false;
    Reg first;
    unsigned dwords;
    if (!accept_register(reader, &first, &dwords))
        reader_expected(reader, "registers");
    for (unsigned reg = first; reg < first + dwords; reg++)
        bitset_add(reader->function->usage[reg / BANK_SIZE].registers, reg % BANK_SIZE);
    return true;
}

static void read_target(Reader *reader, IrFunction *source)
{
    Buffer features = {.arena = reader->arena};
    while (!is_at_end_of_line(reader)) {
        if (accept_token(reader, "amdpal")) {
            reader->module->triple = TEXT("amdgcn--amdpal");
            continue;
        }
        Text feature = {reader->at, (uint32_t)strcspn(reader->at, " \t\r\n;")};
        if ((*reader->at != '+' && *reader->at != '-') ||
            !target_knows_attribute((Text){feature.bytes + 1, feature.length - 1}))
            reader_expected(reader, "'amdpal' or a feature, such as '+wavefrontsize64'");
        buffer_format(&features, "%s%.*s", features.length ? "," : "", TEXT_ARGS(feature));
        reader->at += feature.length;
    }
    source->attributes.target_features = (Text){features.bytes, (uint32_t)features.length};
}

static void read_header_line(Reader *reader, HeaderLine line, IrFunction *source)
{
    if (line == LINE_TARGET)
        read_target(reader, source);
    while (!is_at_end_of_line(reader)) {
        if (!accept_function_field(reader, line, source) && !(line == LINE_ALLOCATION && accept_used_registers(reader)))
            reader_expected(reader, "a field that this line has");
    }
}

static IrFunction *read_function_line(Reader *reader, Place place)
{
    expect_token(reader, "@");
    GlobalId id = read_global(reader);
    IrGlobal *global = ir_global(reader->module, id);
    if (global->is_defined)
        reader_fail(reader, place, "there is a function of this name already");
    global->is_defined = true;
    global->place = place;
    IrFunction *source = ir_new_function(reader->module, id, &(IrSignature){0}, 0);

    MirFunction *function = reader->function = arena_array(reader->arena, MirFunction, 1);
    *function = (MirFunction){
        .arena = reader->arena, .source = source, .summary = arena_zeroed(reader->arena, FunctionSummary, 1)};
    mir_new_temp(function, BANK_SGPR); /* NO_TEMP */
    reset_function_fields(function, source);

    Place stage_place = reader_place(reader);
    uint32_t stage;
    if (accept_word(reader, STAGE_WORDS, &stage) && stage != reader->stage)
        reader_fail(reader, stage_place, "the function is %.*s, but the pass takes one that is %.*s",
                    TEXT_ARGS(nth_word(STAGE_WORDS, stage)), TEXT_ARGS(nth_word(STAGE_WORDS, reader->stage)));
    read_header_line(reader, LINE_FUNCTION, source);
    return source;
}

static bool accept_block_name(Reader *reader, BlockId *id)
{
    if (is_at_end_of_line(reader) || reader->at[0] != 'b' || reader->at[1] < '0' || reader->at[1] > '9')
        return false;
    reader->at++;
    *id = read_index(reader);
    return true;
}

static void read_successors(Reader *reader, MirEdges *edges)
{
    Place place = reader_place(reader);
    for (BlockId id; accept_block_name(reader, &id); edges->successors[edges->successor_count++] = id) {
        if (edges->successor_count == COUNT_OF(edges->successors) ||
            (edges->successor_count && edges->successors[0] == id))
            reader_fail(reader, place, "a block has at most two successors, and they differ");
    }
}

static void read_edges(Reader *reader, MirEdges *edges)
{
    expect_token(reader, "(");
    for (BlockId id; accept_block_name(reader, &id);)
        vec_push(reader->arena, &edges->predecessors, id);
    expect_token(reader, "->");
    read_successors(reader, edges);
    expect_token(reader, ")");
}

static bool accept_block_field(Reader *reader, MirBlock *block)
{
    uint32_t value;
    BLOCK_FIELDS(READ_FIELD)
    return false;
}

static bool accept_live_order(Reader *reader, BlockId block, MirListing *listing)
{
    uint32_t bank;
    if (!accept_word(reader, ORDER_WORDS, &bank))
        return false;
    LiveOrder order = {.block = block, .bank = (Bank)bank};
    expect_token(reader, ":");
    do
        vec_push(reader->arena, &order.words, read_index(reader));
    while (accept_token(reader, ","));
    vec_push(reader->arena, &listing->live_orders, order);
    return true;
}

static ReadBlock *add_block(Reader *reader, BlockId id, Place place)
{
    vec_push(reader->arena, &reader->blocks,
             (ReadBlock){.block.has_lanes = true, .id = id, .label = LABEL_BARE, .place = place});
    return &vec_last(&reader->blocks);
}

/* After the block's name. */
static void read_label(Reader *reader, ReadBlock *read, MirListing *listing)
{
    MirBlock *block = &read->block;
    expect_token(reader, ":");
    if (accept_token(reader, "->")) {
        read->label = LABEL_SUCCESSORS;
        read_successors(reader, &block->edges[WAVE]);
        block->edges[LANES] = block->edges[WAVE];
    } else if (accept_token(reader, "wave")) {
        read->label = LABEL_FULL;
        read_edges(reader, &block->edges[WAVE]);
        block->has_lanes = accept_token(reader, "lanes");
        if (block->has_lanes)
            read_edges(reader, &block->edges[LANES]);
        while (accept_block_field(reader, block) || accept_live_order(reader, read->id, listing)) {
        }
    }
}

/* After the word "function". It stops at the next, and returns whether there is one. */
static bool read_function(Reader *reader, MirListing *listing)
{
    IrFunction *source = read_function_line(reader, listing->place);
    listing->function = reader->function;
    reader->blocks.count = 0;
    while (next_line(reader)) {
        Place place = reader_place(reader);
        uint32_t line;
        BlockId id;
        if (accept_word(reader, LINE_WORDS, &line)) {
            if (line == LINE_FUNCTION) {
                reader->at = reader->begin + place - 1;
                return true;
            }
            if (reader->blocks.count)
                reader_fail(reader, place, "this line must come before the function's code");
            read_header_line(reader, (HeaderLine)line, source);
        } else if (accept_block_name(reader, &id)) {
            read_label(reader, add_block(reader, id, place), listing);
        } else {
            read_instruction(reader,
                             reader->blocks.count ? &vec_last(&reader->blocks) : add_block(reader, ENTRY_BLOCK, place));
        }
    }
    return false;
}

MirListings mir_read(Text text, MirStage stage, IrModule *module)
{
    Reader reader = {.arena = module->arena,
                     .module = module,
                     .stage = stage,
                     .spare_temps = SPARE_TEMPS + (size_t)SPARE_TEMPS_PER_BYTE * text.length};
    read_start_of_text(&reader, text);
    MirListings listings = {0};
    for (bool has_more = !is_at_end_of_line(&reader) || next_line(&reader); has_more;) {
        MirListing listing = {.place = reader_place(&reader)};
        if (!accept_token(&reader, "function"))
            reader_expected(&reader, "'function', with which machine IR starts");
        has_more = read_function(&reader, &listing);
        complete_function(&reader, &listing);
        vec_push(reader.arena, &listings, listing);
    }
    return listings;
}
