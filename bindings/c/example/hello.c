#include <stdio.h>
#include <throng.h>

int main(int argc, char **argv) {
    const char *seed = argc > 1 ? argv[1] : NULL;
    throng_config config = {.world = "meadow", .listen = "127.0.0.1:0", .seeds = &seed, .seed_count = seed ? 1 : 0};
    throng_property health = {"health", throng_int(100)};
    throng_entity_config avatar = {.kind = "avatar", .interest = 100, .properties = &health, .property_count = 1};
    throng_node node;
    throng_entity me;
    throng_node_info info;
    if (throng_join(&config, &node) || throng_spawn(node, &avatar, &me) || throng_describe_node(node, &info)) {
        (void)fprintf(stderr, "%s\n", throng_error());
        return 1;
    }
    printf("Join me at %s\n", info.address);

    for (double now = 0; now < 30; throng_now(node, &now)) {
        throng_move(me, &(throng_pose){.position = {.x = now}});

        const throng_event *events;
        size_t count;
        throng_poll(node, &events, &count);

        throng_replica others[64];
        throng_replicas(node, others, 64, &count);
        for (size_t i = 0; i < count; i++) {
            throng_value value;
            if (throng_get(&others[i], "health", THRONG_INT, &value) == THRONG_OK) {
                printf("I see someone at x = %.1f, with health %d\n", others[i].pose.position.x, (int)value.as.integer);
            }
        }
        (void)fflush(stdout);
        throng_wait(node, 0.5); /* A game draws its frame here. */
    }
    throng_close(node);
    return 0;
}
