/* YAML in the dialect that LLVM's assembler reads, and MessagePack in the shortest form, as it writes that. */
#include "emit/write/document.h"

#include "emit/write/image.h"

Node *document_new(Arena *arena)
{
    Node *root = arena_array(arena, Node, 1);
    *root = (Node){.arena = arena, .kind = NODE_MAP};
    return root;
}

Node *node_append(Node *parent, Text key, NodeKind kind)
{
    Node *node = arena_array(parent->arena, Node, 1);
    *node = (Node){.arena = parent->arena, .key = key, .kind = (uint8_t)kind, .has_own_key = key.length};
    *(parent->last ? &parent->last->next : &parent->first) = node;
    parent->last = node;
    parent->number++;
    return node;
}

Node *node_find(const Node *map, Text key, uint32_t numeric_key)
{
    Node *child = map->kind == NODE_MAP ? map->first : NULL;
    while (child && !(text_equals(child->key, key) && child->numeric_key == numeric_key))
        child = child->next;
    return child;
}

static Text read_text(PackReader *reader, PackItem item)
{
    Text text = {(const char *)item.bytes, (uint32_t)item.value};
    if (item.kind != PACK_STRING || !is_utf8(text))
        job_fail(reader->job, reader->place, "the metadata may hold only unsigned numbers, booleans and UTF-8 strings");
    return text;
}

static void read_node(PackReader *reader, Node *node, unsigned depth)
{
    PackItem item = pack_read_item(reader);
    if (depth > MAX_NESTING)
        job_fail(reader->job, reader->place, "the metadata nests deeper than the limit of %d", MAX_NESTING);
    if (item.kind == PACK_UNSIGNED || item.kind == PACK_BOOLEAN) {
        node->kind = item.kind == PACK_BOOLEAN ? NODE_BOOLEAN : NODE_NUMBER;
        node->number = item.value;
        return;
    }
    node->kind = item.kind == PACK_MAP ? NODE_MAP : item.kind == PACK_ARRAY ? NODE_LIST : NODE_STRING;
    if (node->kind == NODE_STRING)
        node->string = read_text(reader, item);
    for (uint64_t i = 0; node->kind != NODE_STRING && i < item.value; i++) {
        Node *child = node_add(node, "", NODE_MAP);
        PackItem key = node->kind == NODE_MAP ? pack_read_item(reader) : (PackItem){.kind = PACK_UNSIGNED};
        if (key.kind == PACK_UNSIGNED && key.value <= UINT32_MAX)
            child->numeric_key = (uint32_t)key.value;
        else
            child->key = read_text(reader, key);
        read_node(reader, child, depth + 1);
    }
}

Node *document_read(PackReader *reader, Arena *arena)
{
    Node *root = document_new(arena);
    read_node(reader, root, 0);
    return root;
}

static bool comes_before(const Node *a, const Node *b)
{
    uint32_t shared = MIN(a->key.length, b->key.length);
    int order = shared ? memcmp(a->key.bytes, b->key.bytes, shared) : 0;
    return order                            ? order < 0
           : a->key.length != b->key.length ? a->key.length < b->key.length
                                            : a->numeric_key < b->numeric_key;
}

void document_merge(Node *into, Node *from)
{
    if (into->kind != from->kind || from->kind > NODE_LIST) {
        from->number |= into->numeric_key && into->kind == NODE_NUMBER ? into->number : 0;
        from->next = into->next;
        *into = *from;
        return;
    }
    Node *item = into->first;
    for (Node *child = from->first, *next; child; child = next) {
        next = child->next;
        Node *twin = from->kind == NODE_MAP ? node_find(into, child->key, child->numeric_key) : item;
        item = item ? item->next : NULL;
        if (twin) {
            document_merge(twin, child);
            continue;
        }
        Node **link = &into->first;
        while (*link && !comes_before(child, *link))
            link = &(*link)->next;
        child->next = *link;
        *link = child;
        into->number++;
    }
}

/* Whether a reader would take the word for a boolean, a number or nothing. */
static bool is_yaml_keyword(Text word)
{
    static const char keywords[][9] = {"y",    "n",     "yes",  "no",  "on",  "off",
                                       "true", "false", "null", "inf", "nan", "infinity"};
    char lower[sizeof *keywords] = {0};
    if (word.length >= sizeof lower)
        return false;
    for (uint32_t i = 0; i < word.length; i++)
        lower[i] = (char)(word.bytes[i] | 0x20);
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!memcmp(lower, keywords[i], sizeof lower))
            return true;
    return false;
}

/* Double quotes also hide the text from the assembler's own lexer, which would take ; for a comment. */
static void write_yaml_quoted(Text string, Buffer *out)
{
    buffer_char(out, '"');
    for (uint32_t at = 0; at < string.length;) {
        uint32_t character = next_utf8(string, &at);
        if (character >= ' ' && character < 0x7f && character != '"' && character != '\\')
            buffer_char(out, (char)character);
        else
            buffer_format(out, "\\U%08x", character);
    }
    buffer_char(out, '"');
}

static void write_yaml_string(Text string, Buffer *out)
{
    if (is_identifier(string, ".-") && !is_yaml_keyword(string)) {
        buffer_text(out, string);
        return;
    }
    /* Quotes alone don't stop the assembler from reading "12" as a number. */
    buffer_string(out, "!str ");
    write_yaml_quoted(string, out);
}

static bool is_plain_key(Text key)
{
    return is_identifier(key.bytes[0] == '.' ? (Text){key.bytes + 1, key.length - 1} : key, ".");
}

enum {
    VALUE_COLUMN = 17,
    SPARE_ROOM = 2 * MAX_NUMBER_TEXT + VALUE_COLUMN /* For all of a line but its indentation and its strings. */
};

/* Returns where the key ends, with the spare room after it. */
static NOT_INLINED char *put_foreign_key(char *at, const Node *node, Buffer *out)
{
    if (!node->key.length)
        return put_hex(at, node->numeric_key);
    if (is_plain_key(node->key))
        return put_text(at, node->key);
    buffer_end_at(out, at);
    write_yaml_quoted(node->key, out);
    return buffer_room(out, SPARE_ROOM + node->string.length);
}

static char *put_key(char *at, const Node *node, Buffer *out)
{
    size_t start = (size_t)(at - out->bytes);
    at = PUT(node->has_own_key ? put_text(at, node->key) : put_foreign_key(at, node, out), ":");
    size_t width = (size_t)(at - out->bytes) - start;
    if (node->first)
        return at;
    return (char *)memset(at, ' ', VALUE_COLUMN) + (width < VALUE_COLUMN ? VALUE_COLUMN - width : 1);
}

/* Of a node with no children, unless it is a NODE_STRING. */
static char *put_leaf(char *at, const Node *node)
{
    if (node->kind == NODE_NUMBER)
        return put_unsigned(at, node->number);
    if (node->kind == NODE_WORD)
        return put_text(at, node->string);
    if (node->kind == NODE_BOOLEAN)
        return node->number ? PUT(at, "true") : PUT(at, "false");
    return node->kind == NODE_MAP ? PUT(at, "{}") : PUT(at, "[]");
}

/* `continues_line` is for a list's item, whose first child shares the dash's line. */
static void write_yaml_children(const Node *parent, unsigned indent, bool continues_line, Buffer *out)
{
    for (const Node *node = parent->first; node; node = node->next, continues_line = false) {
        char *at = buffer_room(out, (size_t)indent + node->key.length + node->string.length + SPARE_ROOM);
        if (!continues_line)
            at = (char *)memset(PUT(at, "\n"), ' ', indent) + indent;
        at = parent->kind == NODE_LIST ? PUT(at, "- ") : put_key(at, node, out);
        buffer_end_at(out, node->first || node->kind == NODE_STRING ? at : put_leaf(at, node));
        if (node->first)
            write_yaml_children(node, indent + 2, parent->kind == NODE_LIST, out);
        else if (node->kind == NODE_STRING)
            write_yaml_string(node->string, out);
    }
}

void document_write_yaml(const Node *root, Buffer *out)
{
    buffer_string(out, "---");
    write_yaml_children(root, 0, false, out);
    buffer_string(out, "\n...\n");
}

/* The tags of a kind of value: one that holds a small number itself, then those before 1, 2, 4 and 8 bytes of it. */
typedef struct Tags {
    uint8_t small;
    uint8_t small_limit;
    uint8_t sized[4]; /* 0 where there is none. */
} Tags;

static void write_tagged(Tags tags, uint64_t number, Buffer *out)
{
    if (number < tags.small_limit) {
        buffer_char(out, (char)(tags.small | number));
        return;
    }
    unsigned log2 = number <= UINT8_MAX && tags.sized[0] ? 0 : number <= UINT16_MAX ? 1 : number <= UINT32_MAX ? 2 : 3;
    buffer_char(out, (char)tags.sized[log2]);
    for (unsigned byte = 1u << log2; byte--;)
        buffer_char(out, (char)(number >> 8 * byte));
}

static void write_msgpack_number(uint64_t number, Buffer *out)
{
    write_tagged((Tags){0, 128, {0xcc, 0xcd, 0xce, 0xcf}}, number, out);
}

static void write_msgpack_string(Text string, Buffer *out)
{
    write_tagged((Tags){0xa0, 32, {0xd9, 0xda, 0xdb}}, string.length, out);
    buffer_text(out, string);
}

void document_write_msgpack(const Node *root, Buffer *out)
{
    if (root->kind == NODE_NUMBER)
        write_msgpack_number(root->number, out);
    else if (root->kind == NODE_BOOLEAN)
        buffer_char(out, (char)(0xc2 + root->number));
    else if (root->kind >= NODE_WORD)
        write_msgpack_string(root->string, out);
    else if (root->kind == NODE_MAP)
        write_tagged((Tags){0x80, 16, {0, 0xde, 0xdf}}, root->number, out);
    else
        write_tagged((Tags){0x90, 16, {0, 0xdc, 0xdd}}, root->number, out);
    for (const Node *child = root->first; child; child = child->next) {
        if (root->kind == NODE_MAP && child->key.length)
            write_msgpack_string(child->key, out);
        else if (root->kind == NODE_MAP)
            write_msgpack_number(child->numeric_key, out);
        document_write_msgpack(child, out);
    }
}
