/* The calls that need no Go, and what Go cannot do: a message for each thread, and memory that C may keep. */
#include <stdatomic.h>
#include <stdlib.h>

#include "exports.h"

#ifdef _WIN32
#define PUBLIC __declspec(dllexport)
#else
#define PUBLIC
#endif

static _Thread_local char message_of_thread[1024];

PUBLIC const char *throng_error(void) { return message_of_thread; }

PUBLIC int32_t throng_abi(void) { return THRONG_ABI; }

void keep_error(const char *message, size_t size) {
    if (size >= sizeof message_of_thread) {
        size = sizeof message_of_thread - 1;
        while (size > 0 && (message[size] & 0xc0) == 0x80) { /* A character is not cut in two. */
            size--;
        }
    }
    memcpy(message_of_thread, message, size);
    message_of_thread[size] = 0;
}

typedef struct block {
    uintptr_t next;
    max_align_t start[];
} block;

static atomic_uint_fast64_t blocks;

void *add_block(uintptr_t *chain, size_t size) {
    block *added = calloc(1, sizeof(block) + size);
    if (!added) {
        return NULL;
    }
    added->next = *chain;
    *chain = (uintptr_t)added;
    blocks++;
    return added->start;
}

void free_blocks(uintptr_t chain) {
    while (chain) {
        block *first = (block *)chain;
        chain = first->next;
        free(first);
        blocks--;
    }
}

uint64_t count_blocks(void) { return blocks; }

PUBLIC void throng_free(throng_value *value) {
    if (value) {
        free_blocks(value->memory);
        *value = throng_none();
    }
}

PUBLIC const throng_value *throng_field(const throng_value *map, const char *key) {
    if (!map || !key || map->type != THRONG_MAP || !map->as.items) {
        return NULL;
    }
    size_t size = strlen(key);
    for (size_t i = 0; i < map->size; i++) {
        const throng_value *pair = &map->as.items[2 * i];
        if (pair->type == THRONG_TEXT && pair->size == size && pair->as.text && memcmp(pair->as.text, key, size) == 0) {
            return &pair[1];
        }
    }
    return NULL;
}
