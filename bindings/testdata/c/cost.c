/* The herd of cost_test.go. For each line that it reads, it prints the nanoseconds that one pass over that takes. */
#include <math.h>
#include <time.h>

#include "check.h"

enum { HERD = 1000, STEPS = 200, PASSES = 200 };

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void) {
    static const char *const kinds[] = {"cow", "goat", "sheep"};
    static throng_entity herd[HERD];
    static throng_replica seen[HERD];
    throng_network network;
    throng_node host;
    throng_node watcher;
    throng_entity eye;
    const throng_event *events;
    size_t count;
    OK(throng_network_create(&(throng_network_config){.delay = 0.02}, &network));
    OK(throng_network_join(network, &(throng_config){.world = "herd"}, &host));
    OK(throng_network_join(network, &(throng_config){.world = "herd"}, &watcher));
    OK(throng_spawn(watcher, &(throng_entity_config){.interest = 500}, &eye));
    for (int i = 0; i < HERD; i++) {
        OK(throng_spawn(host, &(throng_entity_config){.kind = kinds[i % 3]}, &herd[i]));
    }
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < HERD; i++) {
            double angle = step * 0.02 + i;
            OK(throng_move(herd[i], &(throng_pose){.position = {5 * cos(angle), 5 * sin(angle), 0}, .angular_velocity = {.z = 1}}));
        }
        OK(throng_network_advance(network, 0.02));
        OK(throng_poll(watcher, &events, &count));
    }
    while (getchar() == '\n') {
        double sum = 0;
        double start = nanoseconds();
        for (int pass = 0; pass < PASSES; pass++) {
            OK(throng_replicas(watcher, seen, HERD, &count));
            for (size_t i = 0; i < count; i++) {
                sum += seen[i].pose.position.x;
            }
        }
        CHECK(count == HERD && sum != 0);
        printf("took %.0f\n", (nanoseconds() - start) / PASSES);
        (void)fflush(stdout);
    }
    return 0;
}
