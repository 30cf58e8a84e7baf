/* Calls Throng beside Boehm's collector, which is Unity's. As there, the library is loaded once the collector runs. */
#define GC_THREADS
#include <dlfcn.h>
#include <gc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <throng.h>
#include <unistd.h>

enum { THREADS = 3, LEAST = 100, CELLS = 50 };

typedef struct cell {
    struct cell *next;
    long number;
} cell;

static void *library;
static throng_node node;
static atomic_int collections, running = THREADS - 1;

#define CALL(name, ...) ((__typeof__(&(name)))dlsym(library, #name))(__VA_ARGS__)

static void check(bool holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "%s\n", what);
        exit(1);
    }
}

/* Only this thread's stack holds the list, so a collector that misses the stack gives the cells away. */
static void *play(void *unused) {
    throng_entity me;
    check(CALL(throng_spawn, node, &(throng_entity_config){.interest = 100}, &me) == THRONG_OK, "spawn");
    for (long frame = 0; frame < 20L * LEAST || collections < LEAST; frame++) {
        cell *list = NULL;
        for (long i = 0; i < CELLS; i++) {
            cell *added = GC_NEW(cell);
            *added = (cell){list, frame + i};
            list = added;
        }
        check(CALL(throng_set, me, "frame", throng_int(frame)) == THRONG_OK, "set");
        for (long i = CELLS - 1; i >= 0; i--, list = list->next) {
            check(list->number == frame + i, "the collector has freed a live cell");
        }
    }
    running--;
    return unused;
}

/* A thread that waits in Throng must not hold the collector up. */
static void *wait_for_close(void *unused) {
    check(CALL(throng_wait, node, 3600) == THRONG_STALE, "wait");
    return unused;
}

int main(void) {
    GC_INIT();
    GC_allow_register_threads();
    library = dlopen("lib/libthrong.so", RTLD_NOW);
    check(library != NULL, "dlopen");
    check(CALL(throng_join, &(throng_config){.world = "test", .listen = "127.0.0.1:0"}, &node) == THRONG_OK, "join");
    const throng_event *events;
    size_t count;
    CALL(throng_poll, node, &events, &count);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        check(pthread_create(&threads[i], NULL, i == 0 ? wait_for_close : play, NULL) == 0, "thread");
    }
    for (; running > 0; collections++) {
        GC_gcollect();
        usleep(200); /* Or the collector would leave the others no time to call. */
    }
    CALL(throng_close, node);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    return 0;
}
