#include "front/text/names.h"

#include "support/bits.h"
#include "support/buffer.h"

enum {
    NUMBERS_AT_ONCE = 128
};

typedef struct NameKey {
    const Names *names;
    Text name;
} NameKey;

static bool name_matches(const void *data, uint32_t id)
{
    const NameKey *key = data;
    return text_equals(key->names->entries.items[id].name, key->name);
}

uint32_t *names_add_or_find(Names *names, const Token *name)
{
    Text text = name->text;
    if (name->is_number && name->number < names->dense_limit) {
        IdVec *numbered = &names->numbered;
        uint32_t added = MIN((uint32_t)name->number + NUMBERS_AT_ONCE, names->dense_limit) - numbered->count;
        vec_reserve(names->arena, numbered, added);
        memset(numbered->items + numbered->count, 0, added * sizeof(uint32_t));
        numbered->count += added;
        return &numbered->items[name->number];
    }
    if (name->is_number) {
        /* An implicit number has no text. The NUL keeps %1 apart from %"1". */
        Buffer spelling = {.arena = names->arena};
        buffer_char(&spelling, '\0');
        buffer_unsigned(&spelling, name->number);
        text = (Text){spelling.bytes, (uint32_t)spelling.length};
    }

    uint32_t hash = hash_text(text);
    uint32_t id = id_table_find(&names->ids, hash, name_matches, &(NameKey){names, text});
    if (id == ID_TABLE_MISSING) {
        id = names->entries.count;
        vec_push_moving(names->arena, &names->entries, (NameEntry){.name = text});
        id_table_add(names->arena, &names->ids, hash, id);
    }
    return &names->entries.items[id].meaning;
}
