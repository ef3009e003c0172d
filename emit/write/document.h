/* A tree of maps, lists and scalars that can be written as YAML or as MessagePack. */
#pragma once

#include "support/buffer.h"
#include "support/msgpack.h"

typedef enum NodeKind {
    NODE_MAP,
    NODE_LIST,
    NODE_NUMBER,
    NODE_BOOLEAN,
    NODE_WORD, /* A string of ours, which needs no quotes. */
    NODE_STRING,
} NodeKind;

typedef struct Node Node;
struct Node {
    Arena *arena;
    Text key; /* In a map. If it is empty, the key is `numeric_key`. */
    uint32_t numeric_key;
    uint8_t kind;     /* NodeKind */
    bool has_own_key; /* It is one of ours, which need no quotes. */
    uint64_t number;  /* Or a boolean, or the count of children. */
    Text string;
    Node *first;
    Node *last;
    Node *next;
};

Node *document_new(Arena *arena);

/* These append to `parent`. A list's children have the key "", and any other key is a word with dots. Strings must pass
 * is_utf8. */
Node *node_append(Node *parent, Text key, NodeKind kind);

static inline Node *node_add(Node *parent, const char *key, NodeKind kind)
{
    return node_append(parent, text_from(key), kind);
}

static inline Node *node_add_number(Node *parent, const char *key, uint32_t number)
{
    Node *node = node_add(parent, key, NODE_NUMBER);
    node->number = number;
    return node;
}

static inline void node_add_boolean(Node *parent, const char *key, bool value)
{
    node_add(parent, key, NODE_BOOLEAN)->number = value;
}

static inline void node_add_word(Node *parent, const char *key, const char *word)
{
    node_add(parent, key, NODE_WORD)->string = text_from(word);
}

static inline void node_add_string(Node *parent, const char *key, Text string)
{
    node_add(parent, key, NODE_STRING)->string = string;
}

/* NULL if the map lacks the key. */
Node *node_find(const Node *map, Text key, uint32_t numeric_key);

/* Reads a map. */
Node *document_read(PackReader *reader, Arena *arena);
/* Moves what `from` has into `into`, keeping maps in order. Numbers under a numeric key are ORed, and others replaced.
 */
void document_merge(Node *into, Node *from);

void document_write_yaml(const Node *root, Buffer *out);
void document_write_msgpack(const Node *root, Buffer *out);
