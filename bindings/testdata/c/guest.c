/* Joins the Go peer of host_test.go, which says what the two exchange. */
#include "check.h"

static throng_value get(const throng_replica *host, const char *name, throng_type type) {
    throng_value value;
    OK(throng_get(host, name, type, &value));
    return value;
}

static void read_samples(const throng_replica *host) {
    CHECK(equal(host->kind, "host") && host->pose.position.x == 1 && host->pose.position.y == 2 && host->pose.position.z == 3);
    CHECK(get(host, "flag", THRONG_BOOL).as.boolean);
    CHECK(get(host, "count", THRONG_INT).as.integer == -7);
    CHECK(get(host, "share", THRONG_FLOAT).as.number == 0.1);
    CHECK(get(host, "spot", THRONG_VEC).as.vec.z == -3.5);
    CHECK(get(host, "turn", THRONG_QUAT).as.quat.w == 1);
    throng_value held[] = {
        get(host, "title", THRONG_TEXT), get(host, "key", THRONG_BYTES), get(host, "list", THRONG_ARRAY), get(host, "bag", THRONG_MAP)};
    CHECK(equal(held[0].as.text, "Zoë ✓"));
    CHECK(held[1].size == 3 && memcmp(held[1].as.bytes, "\0\1\377", 3) == 0);
    CHECK(held[2].size == 2 && held[2].as.items[1].as.integer == 1LL << 40);
    CHECK(throng_field(&held[3], "Gold")->as.integer == 12 && throng_field(&held[3], "At")->type == THRONG_VEC);
    CHECK(equal(throng_field(&held[3], "Items")->as.items[0].as.text, "rope"));
    for (size_t i = 0; i < COUNT(held); i++) {
        throng_free(&held[i]);
    }
}

static void write_samples(throng_entity me) {
    throng_value spot = throng_vector((throng_vec){1, 0.5, -3.5});
    throng_value list[] = {throng_int(1), throng_int(1LL << 40)};
    throng_value rope = throng_text("rope");
    throng_value bag[] = {throng_text("Items"), throng_array(&rope, 1), throng_text("Gold"), throng_int(12), throng_text("At"), spot};
    OK(throng_set(me, "flag", throng_bool(true)));
    OK(throng_set(me, "count", throng_int(-7)));
    OK(throng_set(me, "share", throng_float(0.1)));
    OK(throng_set(me, "title", throng_text("Zoë ✓")));
    OK(throng_set(me, "key", throng_bytes("\0\1\377", 3)));
    OK(throng_set(me, "spot", spot));
    OK(throng_set(me, "turn", throng_rotation((throng_quat){.w = 1})));
    OK(throng_set(me, "list", throng_array(list, 2)));
    OK(throng_set(me, "bag", throng_map(bag, 3)));
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && throng_abi() == THRONG_ABI);
    const char *seed = argv[1];
    throng_node node;
    throng_entity me;
    OK(throng_join(&(throng_config){.world = "bindings", .listen = "127.0.0.1:0", .seeds = &seed, .seed_count = 1}, &node));
    OK(throng_spawn(node, &(throng_entity_config){.kind = "guest", .interest = 100, .pose = {.position = {4, 5, 6}}}, &me));
    for (bool done = false; !done;) {
        const throng_event *events;
        size_t count;
        OK(throng_wait(node, 20));
        OK(throng_poll(node, &events, &count));
        for (const throng_event *e = events; e < events + count; e++) {
            if (e->type == THRONG_APPEARED) {
                read_samples(&e->replica);
                write_samples(me);
            } else if (e->type == THRONG_EMITTED) {
                OK(throng_emit(me, e->name, throng_int(int_in(e->data) + 1), THRONG_RELIABLE));
            } else if (e->type == THRONG_CHAT) {
                CHECK(equal(e->text, "¿Qué tal?"));
                OK(throng_say(me, "Très bien"));
            } else if (e->type == THRONG_RECEIVED) {
                done = equal(e->name, "done");
            }
        }
    }
    OK(throng_close(node));
    return 0;
}
