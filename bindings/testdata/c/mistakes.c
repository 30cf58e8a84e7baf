/* What a game can get wrong. Each mistake is an error with a message, and the node plays on. */
#include <math.h>
#include <pthread.h>

#include "stage.h"

static void bad_arguments(void) {
    throng_entity entity;
    size_t count;
    GIVES(THRONG_INVALID, throng_move(ann.avatar, NULL));
    GIVES(THRONG_INVALID, throng_move(ann.avatar, &(throng_pose){.position = {.x = NAN}}));
    GIVES(THRONG_INVALID, throng_move_at(ann.avatar, &(throng_pose){0}, INFINITY));
    GIVES(THRONG_INVALID, throng_say(ann.avatar, "caf\xe9"));
    CHECK(strstr(throng_error(), "not UTF-8") != NULL);
    GIVES(THRONG_INVALID, throng_spawn(ann.node, &(throng_entity_config){0}, NULL));
    GIVES(THRONG_INVALID, throng_spawn(ann.node, &(throng_entity_config){.property_count = 1}, &entity));
    GIVES(THRONG_TOO_LARGE, throng_spawn(ann.node, &(throng_entity_config){.interest = 1e6}, &entity));
    OK(throng_entities(ann.node, NULL, 0, &count));
    CHECK(count == 1 && entity.handle == 0);
    GIVES(THRONG_INVALID, throng_replicas(ann.node, NULL, 5, &count));
    GIVES(THRONG_INVALID, throng_emit(ann.avatar, "x", throng_none(), (throng_delivery)7));
    GIVES(THRONG_TOO_LARGE, throng_set_for(ann.avatar, &bob.id, SIZE_MAX, "x", throng_none()));
    GIVES(THRONG_INVALID, throng_network_set_loss(network, 2));
    GIVES(THRONG_INVALID, throng_network_advance(network, -1));
    GIVES(THRONG_INVALID, throng_network_set_link(network, ann.node, &(throng_link_config){.nat = THRONG_NAT_FIREWALL}));

    throng_id_text text;
    throng_entity_id id;
    throng_peer_id peer;
    OK(throng_format_entity(&ann.avatar_id, &text));
    OK(throng_parse_entity(text.text, &id));
    GIVES(THRONG_INVALID, throng_parse_peer(text.text, &peer));
    OK(throng_format_peer(&ann.id, &text));
    OK(throng_parse_peer(text.text, &peer));
    CHECK(SAME(id, ann.avatar_id) && SAME(peer, ann.id));
}

static void bad_values(void) {
    static char large[THRONG_MAX_PROPERTY + 1];
    throng_value loop[2] = {0};
    loop[0] = loop[1] = throng_array(loop, 2);
    throng_value twice[] = {throng_int(1), throng_null(), throng_uint(1), throng_null()};
    throng_value odd_key[] = {throng_float(1), throng_null()};
    GIVES(THRONG_TOO_LARGE, throng_set(ann.avatar, "x", loop[0]));
    GIVES(THRONG_TOO_LARGE, throng_set(ann.avatar, "x", throng_raw(large, sizeof large)));
    GIVES(THRONG_TOO_LARGE, throng_set(ann.avatar, "x", throng_raw(large, SIZE_MAX)));
    GIVES(THRONG_INVALID, throng_set(ann.avatar, "x", throng_map(twice, 2)));
    GIVES(THRONG_INVALID, throng_set(ann.avatar, "x", throng_map(odd_key, 1)));
    GIVES(THRONG_INVALID, throng_set(ann.avatar, "x", throng_text(NULL)));
    GIVES(THRONG_INVALID, throng_set(ann.avatar, "x", throng_text("\xff")));
    GIVES(THRONG_INVALID, throng_set(ann.avatar, "x", throng_sized((throng_type)99, NULL, 0)));

    throng_value raw;
    throng_value value;
    GIVES(THRONG_WRONG_TYPE, throng_decode(throng_raw("\x9f\xff\xff", 3), THRONG_ANY, &value));
    GIVES(THRONG_WRONG_TYPE, throng_decode(throng_raw("\xf6", 1), THRONG_INT, &value));
    GIVES(THRONG_WRONG_TYPE, throng_decode(throng_raw("\x82\x61x\xd8\x63\x01", 6), THRONG_ANY, &value)); /* An unknown tag. */
    GIVES(THRONG_WRONG_TYPE, throng_decode(throng_raw("\xa1\xf5\x01", 3), THRONG_MAP, &value));                /* A bool as a key. */
    GIVES(THRONG_NOT_FOUND, throng_decode(throng_none(), THRONG_INT, &value));
    OK(throng_encode(throng_uint(UINT64_MAX), &raw));
    GIVES(THRONG_WRONG_TYPE, throng_decode(raw, THRONG_INT, &value));
    OK(throng_decode(raw, THRONG_ANY, &value));
    CHECK(value.type == THRONG_UINT && value.as.natural == UINT64_MAX);
    throng_free(&raw);
    throng_free(&raw);
    throng_free(NULL);
}

static void stale_handles(void) {
    throng_replica seen;
    throng_value value;
    throng_room room;
    OK(throng_find_replica(ann.node, &bob.avatar_id, &seen));
    OK(throng_create_room(ann.node, "room", 0, true, &room));
    GIVES(THRONG_STALE, throng_despawn((throng_entity){ann.node.handle}));
    OK(throng_despawn(bob.avatar));
    GIVES(THRONG_STALE, throng_despawn(bob.avatar));
    OK(throng_close(ann.node));
    GIVES(THRONG_STALE, throng_close(ann.node));
    GIVES(THRONG_STALE, throng_say(ann.avatar, "still here?"));
    GIVES(THRONG_STALE, throng_leave_room(room));
    GIVES(THRONG_STALE, throng_get(&seen, "x", THRONG_ANY, &value));
    GIVES(THRONG_STALE, throng_network_crash(network, ann.node));
}

static void *play_until_closed(void *unused) {
    throng_status status = THRONG_OK;
    for (throng_entity entity; status == THRONG_OK || status == THRONG_CLOSED;) {
        const throng_event *events;
        size_t count;
        throng_poll(ann.node, &events, &count);
        status = throng_spawn(ann.node, &(throng_entity_config){.kind = "spark"}, &entity);
        throng_despawn(entity);
    }
    CHECK(status == THRONG_STALE);
    return unused;
}

static void threads_race_with_close(void) {
    pthread_t threads[4];
    GIVES(THRONG_INVALID, throng_say(ann.avatar, NULL));
    for (size_t i = 0; i < COUNT(threads); i++) {
        CHECK(pthread_create(&threads[i], NULL, play_until_closed, NULL) == 0);
    }
    OK(throng_network_advance(network, 2));
    OK(throng_close(ann.node));
    for (size_t i = 0; i < COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
    }
    CHECK(strstr(throng_error(), "text is NULL") != NULL);
}

static void joins_that_fail(void) {
    throng_node founder;
    throng_node node;
    throng_node_info info;
    throng_joining joining;
    GIVES(THRONG_INVALID, throng_join(&(throng_config){.world = ""}, &node));
    OK(throng_join(&(throng_config){.world = "test", .listen = "127.0.0.1:0"}, &founder));
    OK(throng_describe_node(founder, &info));
    const char *seed = info.address;
    GIVES(THRONG_SYSTEM, throng_join(&(throng_config){.world = "test", .listen = seed}, &node));
    throng_config config = {.world = "test", .version = "2", .listen = "127.0.0.1:0", .seeds = &seed, .seed_count = 1, .lag_delay = 0.1};
    OK(throng_join_start(&config, &joining));
    GIVES(THRONG_INCOMPLETE, throng_join_finish(joining, 0, &node));
    GIVES(THRONG_VERSION, throng_join_finish(joining, 20, &node));
    GIVES(THRONG_STALE, throng_join_cancel(joining));
    OK(throng_close(founder));
    config.listen = seed;
    OK(throng_join_start(&config, &joining));
    GIVES(THRONG_INCOMPLETE, throng_join_finish(joining, 0.05, &node));
    OK(throng_join_cancel(joining));
    OK(throng_join(&(throng_config){.world = "test", .listen = seed}, &founder));
    OK(throng_close(founder));
    CHECK(usage_now().handles == 0);
}

static void keys_are_kept(void) {
    throng_peer_id id;
    throng_node node;
    throng_node_info info;
    OK(throng_key_file_id("clé.key", &id));
    OK(throng_network_join(network, &(throng_config){.world = "test", .key_file = "clé.key"}, &node));
    OK(throng_describe_node(node, &info));
    CHECK(SAME(id, info.id));
    CHECK(throng_renew_ticket(node, "not a ticket") != THRONG_OK);
}

int main(void) {
    play(bad_arguments);
    play(bad_values);
    play(stale_handles);
    play(threads_race_with_close);
    play(keys_are_kept);
    joins_that_fail();
    return 0;
}
