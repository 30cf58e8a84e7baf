/* Joins a world on real sockets, plays, and closes, so many times. It prints what it holds before and after. */
#include <dirent.h>
#include <malloc.h>

#include "check.h"

static int count_in(const char *folder) {
    int count = 0;
    DIR *listing = opendir(folder);
    CHECK(listing != NULL);
    while (readdir(listing)) {
        count++;
    }
    closedir(listing);
    return count;
}

static void visit(const char *seed) {
    throng_node node;
    throng_entity me;
    throng_group group;
    OK(throng_join(&(throng_config){.world = "bindings", .listen = "127.0.0.1:0", .seeds = &seed, .seed_count = 1}, &node));
    OK(throng_spawn(node, &(throng_entity_config){.kind = "visitor", .interest = 100}, &me));
    OK(throng_join_group(node, "lobby", NULL, 0, &group));
    for (size_t seen = 0; seen == 0;) {
        const throng_event *events;
        throng_replica replica;
        OK(throng_wait(node, 20));
        OK(throng_poll(node, &events, &seen));
        throng_replicas(node, &replica, 1, &seen);
    }
    OK(throng_close(node));
}

static void report(void) {
    throng_usage usage = usage_now();
    printf("%d %d %d %d %zu %zu\n", (int)usage.handles, (int)usage.blocks, (int)usage.goroutines, count_in("/proc/self/fd"), (size_t)usage.heap,
           mallinfo2().uordblks);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    for (int warm_up = 0; warm_up < 10; warm_up++) {
        visit(argv[1]);
    }
    report();
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        visit(argv[1]);
    }
    report();
    return 0;
}
