/* Each part of the API, as a game uses it. */
#include <math.h>

#include "stage.h"

static void replicas_follow_and_remember(void) {
    double start;
    throng_replica seen[2];
    size_t count;
    OK(throng_now(bob.node, &start));
    OK(throng_move(ann.avatar, &(throng_pose){.velocity = {.x = 10}}));
    OK(throng_network_advance(network, 1.5));
    OK(throng_replicas(bob.node, seen, 2, &count));
    CHECK(count == 1 && SAME(seen[0].id, ann.avatar_id) && SAME(seen[0].owner, ann.id) && equal(seen[0].kind, "ann") && equal(seen[0].scene, "yard"));
    CHECK(fabs(seen[0].pose.position.x - 15) < 0.2 && seen[0].pose.rotation.w == 1);
    OK(throng_find_replica_at(bob.node, &ann.avatar_id, start + 0.5, &seen[0]));
    CHECK(fabs(seen[0].pose.position.x - 5) < 0.2);
    GIVES(THRONG_NOT_FOUND, throng_find_replica_at(bob.node, &ann.avatar_id, start - 5, &seen[0]));
    GIVES(THRONG_INCOMPLETE, throng_replicas_at(bob.node, start + 1, seen, 1, &count));
    CHECK(count == 1);
    OK(throng_replicas_at(bob.node, start + 1, NULL, 0, &count));
    CHECK(count == 2);
    OK(throng_sees(bob.avatar, seen, 2, &count));
    CHECK(count == 1);

    double times[2];
    bool ready;
    throng_peer_info peer;
    OK(throng_world_time(ann.node, &times[0]));
    OK(throng_world_time(bob.node, &times[1]));
    OK(throng_ready(bob.avatar, &ready));
    OK(throng_describe_peer(bob.node, &ann.id, &peer));
    CHECK(times[0] > 1.5 && fabs(times[0] - times[1]) < 0.02 && ready);
    CHECK(equal(peer.version, "1.0") && peer.direct && fabs(peer.round_trip - 0.05) < 0.01);

    OK(throng_now(ann.node, &start));
    OK(throng_move_at(ann.avatar, &(throng_pose){.position = {.x = 15}, .velocity = {.y = 60}}, start));
    CHECK(SAME(AWAIT(bob, THRONG_GUARD_REFUSED)->peer, ann.id));
}

static void properties_change_and_outlast_their_replica(void) {
    OK(throng_set(ann.avatar, "health", throng_int(90)));
    const throng_event *e = AWAIT(bob, THRONG_CHANGED);
    CHECK(equal(e->name, "health") && int_in(e->data) == 90 && SAME(e->id, ann.avatar_id));
    OK(throng_set_for(ann.avatar, &bob.id, 1, "hand", throng_raw("", 0)));
    e = AWAIT(bob, THRONG_CHANGED);
    CHECK(e->data.type == THRONG_RAW && e->data.size == 0);
    throng_value value;
    OK(throng_properties(&e->replica, &value));
    CHECK(value.size == 2 && int_in(*throng_field(&value, "health")) == 90);
    throng_free(&value);
    OK(throng_set(ann.avatar, "hand", throng_none()));
    CHECK(AWAIT(bob, THRONG_CHANGED)->data.type == THRONG_NONE);

    OK(throng_teleport(ann.avatar, "cellar", &(throng_pose){0}));
    e = AWAIT(bob, THRONG_VANISHED);
    CHECK(e->reason == THRONG_OUT_OF_RANGE);
    OK(throng_get(&e->replica, "health", THRONG_FLOAT, &value));
    CHECK(value.as.number == 90);
    GIVES(THRONG_WRONG_TYPE, throng_get(&e->replica, "health", THRONG_TEXT, &value));
    GIVES(THRONG_NOT_FOUND, throng_get(&e->replica, "hand", THRONG_RAW, &value));
    OK(throng_explain(bob.node, &ann.avatar_id));
    CHECK(equal(AWAIT(bob, THRONG_EXPLAINED)->text, "another scene"));
}

static void events_and_messages_arrive(void) {
    OK(throng_emit(ann.avatar, "jump", throng_none(), THRONG_UNRELIABLE));
    OK(throng_network_advance(network, 0.1));
    OK(throng_wait(bob.node, 0));
    OK(throng_wait(bob.node, 0));
    const throng_event *e = AWAIT(bob, THRONG_EMITTED);
    GIVES(THRONG_INCOMPLETE, throng_wait(bob.node, 0));
    CHECK(equal(e->name, "jump") && e->data.type == THRONG_NONE && e->age > 0.02 && equal(e->text, ""));
    OK(throng_emit_within(ann.avatar, 5, "step", throng_int(2), THRONG_RELIABLE));
    CHECK(int_in(AWAIT(bob, THRONG_EMITTED)->data) == 2);
    OK(throng_send(ann.node, &bob.id, "hello", throng_int(3), THRONG_RELIABLE));
    CHECK(SAME(AWAIT(bob, THRONG_RECEIVED)->peer, ann.id));
    OK(throng_send_entity(ann.node, &bob.avatar_id, "hit", throng_int(4), THRONG_RELIABLE));
    CHECK(SAME(AWAIT(bob, THRONG_RECEIVED)->id, bob.avatar_id));

    uint64_t number;
    OK(throng_request(ann.node, "shop", throng_int(1), NULL, &bob.id, &number));
    e = AWAIT(ann, THRONG_ANSWERED);
    CHECK(e->number == number && equal(e->name, "shop") && e->status != THRONG_OK && !equal(e->error, ""));

    OK(throng_network_crash(network, bob.node));
    OK(throng_send(ann.node, &bob.id, "late", throng_int(5), THRONG_RELIABLE));
    e = AWAIT(ann, THRONG_UNDELIVERED);
    CHECK(e->status == THRONG_UNREACHABLE && equal(e->name, "late") && int_in(e->data) == 5);
}

static void entities_change_hands(void) {
    throng_entity ball;
    OK(throng_spawn(ann.node, &(throng_entity_config){.kind = "ball", .scene = "yard"}, &ball));
    throng_entity_id id = AWAIT(bob, THRONG_APPEARED)->id;
    OK(throng_claim(bob.node, &id, NULL));
    CHECK(AWAIT(bob, THRONG_HAND_OVER_FAILED)->status == THRONG_REFUSED);
    OK(throng_set_claimable(ball, true));
    OK(throng_claim(bob.node, &id, &(throng_pose){.position = {.z = 1}}));
    CHECK(AWAIT(bob, THRONG_VANISHED)->reason == THRONG_OWNED);
    throng_entity taken = AWAIT(bob, THRONG_ACQUIRED)->entity;
    GIVES(THRONG_NOT_OWNER, throng_set_weight(ball, 2));
    CHECK(AWAIT(ann, THRONG_RELEASED)->entity.handle == ball.handle);
    GIVES(THRONG_STALE, throng_set_weight(ball, 2));

    throng_entity own[3];
    size_t count;
    bool borrowed;
    OK(throng_entities(bob.node, own, 3, &count));
    OK(throng_find_entity(bob.node, &id, &own[2]));
    OK(throng_borrowed(taken, &borrowed));
    CHECK(count == 2 && own[0].handle == bob.avatar.handle && own[1].handle == taken.handle && own[2].handle == taken.handle && !borrowed);

    player cat = enter("cat");
    AWAIT(cat, THRONG_APPEARED);
    OK(throng_network_advance(network, 2));
    OK(throng_poll(cat.node, &cat.events, &cat.count));
    OK(throng_give(taken, &ann.id));
    CHECK(SAME(AWAIT(ann, THRONG_ACQUIRED)->peer, bob.id));
    CHECK(SAME(AWAIT(cat, THRONG_OWNER_CHANGED)->replica.owner, ann.id));
}

static void attachments_and_blobs(void) {
    static char picture[50000] = "a picture";
    OK(throng_set_blob(ann.avatar, "face", picture, sizeof picture));
    size_t size;
    OK(throng_blob_size(&AWAIT(bob, THRONG_CHANGED)->replica, "face", &size));
    OK(throng_fetch(bob.node, &ann.avatar_id, "face"));
    const throng_event *e = AWAIT(bob, THRONG_FETCHED);
    CHECK(size == sizeof picture && e->data.size == size && memcmp(e->data.as.bytes, picture, size) == 0);

    throng_replica rider;
    throng_entity_id parent;
    OK(throng_attach(bob.avatar, &ann.avatar_id, &(throng_pose){.position = {.z = 2}}));
    OK(throng_describe_entity(bob.avatar, &rider));
    OK(throng_parent(&rider, &parent));
    CHECK(SAME(parent, ann.avatar_id) && rider.pose.position.z == 2);
    OK(throng_despawn(ann.avatar));
    CHECK(SAME(AWAIT(bob, THRONG_DETACHED)->other, ann.avatar_id));
    OK(throng_detach(bob.avatar));
    GIVES(THRONG_NOT_FOUND, throng_parent(&rider, &parent));
}

static void players_chat(void) {
    uint64_t number;
    OK(throng_say(ann.avatar, "near"));
    const throng_event *e = AWAIT(bob, THRONG_CHAT);
    CHECK(e->scope == THRONG_PROXIMITY && equal(e->text, "near") && SAME(e->id, ann.avatar_id));
    OK(throng_whisper(ann.node, &bob.id, "psst", &number));
    CHECK(AWAIT(bob, THRONG_CHAT)->scope == THRONG_PRIVATE && AWAIT(ann, THRONG_DELIVERED)->number == number);
    OK(throng_block(bob.node, &ann.id, true));
    OK(throng_whisper(ann.node, &bob.id, "again", &number));
    e = AWAIT(ann, THRONG_UNDELIVERED);
    CHECK(e->status == THRONG_REFUSED && e->number == number && equal(e->text, "again"));
    OK(throng_block(bob.node, &ann.id, false));
    OK(throng_watch_presence(ann.node, &bob.id, true));
    CHECK(AWAIT(ann, THRONG_PRESENCE_CHANGED)->online);

    throng_group guilds[2];
    OK(throng_join_group(ann.node, "guild", "0123456789abcdef", 16, &guilds[0]));
    OK(throng_join_group(bob.node, "guild", "0123456789abcdef", 16, &guilds[1]));
    OK(throng_network_advance(network, 5));
    OK(throng_group_say(guilds[0], "all"));
    OK(throng_group_send(guilds[0], "raid", throng_int(6)));
    e = AWAIT(bob, THRONG_CHAT);
    CHECK(e->scope == THRONG_IN_GROUP && equal(e->place, "guild"));
    CHECK(int_in(AWAIT(bob, THRONG_GROUP_RECEIVED)->data) == 6);
    OK(throng_leave_group(guilds[0]));
    GIVES(THRONG_STALE, throng_group_say(guilds[0], "gone"));
}

static void rooms_have_hosts(void) {
    throng_room rooms[2];
    throng_room_info info;
    OK(throng_join_room(bob.node, "aaaaaaaaaaaaaaaa", &rooms[1]));
    CHECK(AWAIT(bob, THRONG_ROOM_CLOSED)->status == THRONG_NOT_FOUND);
    OK(throng_leave_room(rooms[1]));

    OK(throng_create_room(ann.node, "duel", 2, false, &rooms[0]));
    OK(throng_describe_room(rooms[0], &info));
    OK(throng_network_advance(network, 3));
    OK(throng_list_rooms(bob.node));
    const throng_event *e = AWAIT(bob, THRONG_ROOMS_LISTED);
    CHECK(e->room_count == 1 && equal(e->rooms[0].id, info.id) && equal(e->rooms[0].name, "duel") && !equal(info.scene, ""));
    OK(throng_join_room(bob.node, e->rooms[0].id, &rooms[1]));
    e = AWAIT(bob, THRONG_ROOM_ENTERED);
    CHECK(e->peer_count == 2 && SAME(e->peers[1], bob.id) && SAME(e->peer, ann.id));
    CHECK(SAME(AWAIT(ann, THRONG_MEMBER_JOINED)->peer, bob.id));

    OK(throng_room_broadcast(rooms[1], "move", throng_int(7), THRONG_RELIABLE));
    e = AWAIT(ann, THRONG_ROOM_RECEIVED);
    CHECK(e->broadcast && int_in(e->data) == 7 && equal(e->place, info.id));
    OK(throng_room_send(rooms[1], &ann.id, "aim", throng_none(), THRONG_UNRELIABLE));
    e = AWAIT(ann, THRONG_ROOM_RECEIVED);
    CHECK(!e->broadcast && e->delivery == THRONG_UNRELIABLE);

    throng_peer_id members[2];
    size_t count;
    double trip;
    OK(throng_network_advance(network, 10));
    OK(throng_room_members(rooms[1], members, 2, &count));
    OK(throng_room_round_trip(rooms[1], &members[0], &members[1], &trip));
    CHECK(fabs(trip - 0.05) < 0.01);
    OK(throng_leave_room(rooms[0]));
    CHECK(SAME(AWAIT(bob, THRONG_HOST_CHANGED)->peer, bob.id));
}

static void networks_fail(void) {
    OK(throng_network_partition(network, &bob.node, 1));
    CHECK(AWAIT(ann, THRONG_VANISHED)->reason == THRONG_OWNER_LOST);
    OK(throng_network_heal(network));
    AWAIT(ann, THRONG_APPEARED);
    OK(throng_network_freeze(network, bob.node, 10));
    AWAIT(ann, THRONG_VANISHED);
    AWAIT(ann, THRONG_APPEARED);
    OK(throng_network_set_link(network, bob.node, &(throng_link_config){.delay = 0.2}));
    OK(throng_emit(bob.avatar, "slow", throng_none(), THRONG_RELIABLE));
    CHECK(AWAIT(ann, THRONG_EMITTED)->age > 0.2);
    OK(throng_network_set_loss(network, 1));
    AWAIT(ann, THRONG_VANISHED);
}

int main(void) {
    play(replicas_follow_and_remember);
    play(properties_change_and_outlast_their_replica);
    play(events_and_messages_arrive);
    play(entities_change_hands);
    play(attachments_and_blobs);
    play(players_chat);
    play(rooms_have_hosts);
    play(networks_fail);
    return 0;
}
