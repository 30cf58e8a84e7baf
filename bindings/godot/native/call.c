/* The memory and the complaint of one call. */
#include <stdio.h>
#include <stdlib.h>

#include "native.h"

typedef struct allocation {
    struct allocation *next;
    throng_value kept;
    max_align_t start[];
} allocation;

void *allocate(call *c, size_t count, size_t size) {
    allocation *added = calloc(1, sizeof(allocation) + count * size);
    if (!added) {
        abort(); /* As Godot itself does. */
    }
    added->next = c->memory;
    c->memory = added;
    return added->start;
}

throng_value keep(call *c, throng_value handed_out) {
    allocate(c, 0, 0);
    c->memory->kept = handed_out;
    return handed_out;
}

void complain(call *c, const char *problem) {
    if (!c->problem[0]) {
        (void)snprintf(c->problem, sizeof c->problem, "%s", problem);
    }
}

void end_call(call *c) {
    while (c->memory) {
        allocation *first = c->memory;
        c->memory = first->next;
        throng_free(&first->kept);
        free(first);
    }
}
