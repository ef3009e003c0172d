/* A tree of maps, lists and scalars that can be written as YAML or as MessagePack. */
#pragma once

#include "support/buffer.h"

typedef enum NodeKind {
    NODE_MAP,
    NODE_LIST,
    NODE_NUMBER,
    NODE_BOOLEAN,
    NODE_STRING,
} NodeKind;

typedef struct Node Node;
struct Node {
    Arena *arena;
    NodeKind kind;
    Text key; /* In a map. If it is empty, the key is `numeric_key`. */
    uint32_t numeric_key;
    uint32_t number; /* Or a boolean, or the count of children. */
    Text string;
    Node *first;
    Node *last;
    Node *next;
};

Node *document_new(Arena *arena);

/* These append to `parent`. A list's children have the key "". Strings must pass is_utf8. */
Node *node_add(Node *parent, const char *key, NodeKind kind);
Node *node_add_number(Node *parent, const char *key, uint32_t number);
void node_add_boolean(Node *parent, const char *key, bool value);
void node_add_string(Node *parent, const char *key, Text string);

void document_write_yaml(const Node *root, Buffer *out);
void document_write_msgpack(const Node *root, Buffer *out);
