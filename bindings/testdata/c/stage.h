/* Two players who see each other, on the virtual network. */
#include "check.h"

typedef struct player {
    throng_node node;
    throng_peer_id id;
    throng_entity avatar;
    throng_entity_id avatar_id;
    const throng_event *events; /* What is left of the last poll. */
    size_t count;
} player;

static throng_network network;
static player ann, bob;

/* Skips a player's events up to the next of one type. */
static inline const throng_event *await_at(player *p, throng_event_type type, const char *file, int line) {
    for (int step = 0; step < 800; step++) {
        while (p->count > 0) {
            p->count--;
            if ((p->events++)->type == type) {
                return p->events - 1;
            }
        }
        OK(throng_network_advance(network, 0.05));
        OK(throng_poll(p->node, &p->events, &p->count));
    }
    check(false, "the event never came", file, line);
    return NULL;
}
#define AWAIT(p, type) await_at(&(p), type, __FILE__, __LINE__)

static inline throng_entity_id id_of(throng_entity entity) {
    throng_replica state;
    OK(throng_describe_entity(entity, &state));
    return state.id;
}

static inline player enter(const char *kind) {
    player p = {0};
    throng_node_info info;
    OK(throng_network_join(network, &(throng_config){.world = "test", .version = "1.0", .accept_gifts = true, .speed_limit = 30}, &p.node));
    OK(throng_describe_node(p.node, &info));
    OK(throng_spawn(p.node, &(throng_entity_config){.kind = kind, .scene = "yard", .interest = 100}, &p.avatar));
    p.id = info.id;
    p.avatar_id = id_of(p.avatar);
    return p;
}

static inline void play(void (*story)(void)) {
    OK(throng_network_create(&(throng_network_config){.seed = 1, .delay = 0.025}, &network));
    ann = enter("ann");
    bob = enter("bob");
    AWAIT(ann, THRONG_APPEARED);
    AWAIT(bob, THRONG_APPEARED);
    story();
    OK(throng_network_close(network));
    throng_usage left = usage_now();
    CHECK(left.handles == 0 && left.blocks == 0);
}
