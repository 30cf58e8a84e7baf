/* ThrongNative's methods. Each has the name and the order of arguments of its call in throng.h. */
#include "native.h"

#define ARG(i) (&c->args[i])
#define HANDLE(type, i) ((throng_##type){(uint64_t)integer_of(ARG(i))})
#define NODE HANDLE(node, 0)
#define ENTITY HANDLE(entity, 0)
#define GROUP HANDLE(group, 0)
#define ROOM HANDLE(room, 0)
#define NETWORK HANDLE(network, 0)
#define TEXT(i) text_of(ARG(i))
#define NUMBER(i) number_of(ARG(i))
#define TRUTH(i) truth_of(ARG(i))
#define DATA(i) data_of(c, ARG(i))
#define POSE(i) pose_of(c, ARG(i))
#define PEER(i) peer_of(c, ARG(i))
#define ID(i) entity_id_of(c, ARG(i))
#define DELIVERY(i) (TRUTH(i) ? THRONG_RELIABLE : THRONG_UNRELIABLE)

/* The calls that give nothing back. */
#define ACTIONS(X) \
    X(join_cancel, HANDLE(joining, 0)) \
    X(close, NODE) \
    X(renew_ticket, NODE, TEXT(1)) \
    X(fetch, NODE, ID(1), TEXT(2)) \
    X(explain, NODE, ID(1)) \
    X(despawn, ENTITY) \
    X(move, ENTITY, POSE(1)) \
    X(move_at, ENTITY, POSE(1), NUMBER(2)) \
    X(teleport, ENTITY, TEXT(1), POSE(2)) \
    X(attach, ENTITY, ID(1), POSE(2)) \
    X(detach, ENTITY) \
    X(set_interest, ENTITY, NUMBER(1)) \
    X(set_weight, ENTITY, NUMBER(1)) \
    X(emit, ENTITY, TEXT(1), DATA(2), DELIVERY(3)) \
    X(emit_within, ENTITY, NUMBER(1), TEXT(2), DATA(3), DELIVERY(4)) \
    X(send, NODE, PEER(1), TEXT(2), DATA(3), DELIVERY(4)) \
    X(send_entity, NODE, ID(1), TEXT(2), DATA(3), DELIVERY(4)) \
    X(claim, NODE, ID(1), POSE(2)) \
    X(give, ENTITY, PEER(1)) \
    X(set_claimable, ENTITY, TRUTH(1)) \
    X(say, ENTITY, TEXT(1)) \
    X(watch_presence, NODE, PEER(1), TRUTH(2)) \
    X(block, NODE, PEER(1), TRUTH(2)) \
    X(group_say, GROUP, TEXT(1)) \
    X(group_send, GROUP, TEXT(1), DATA(2)) \
    X(leave_group, GROUP) \
    X(leave_room, ROOM) \
    X(list_rooms, NODE) \
    X(room_broadcast, ROOM, TEXT(1), DATA(2), DELIVERY(3)) \
    X(room_send, ROOM, PEER(1), TEXT(2), DATA(3), DELIVERY(4)) \
    X(network_close, NETWORK) \
    X(network_advance, NETWORK, NUMBER(1)) \
    X(network_crash, NETWORK, HANDLE(node, 1)) \
    X(network_freeze, NETWORK, HANDLE(node, 1), NUMBER(2)) \
    X(network_heal, NETWORK) \
    X(network_set_loss, NETWORK, NUMBER(1)) \
    X(network_set_link, NETWORK, HANDLE(node, 1), \
      &(throng_link_config){NUMBER(2), NUMBER(3), NUMBER(4), integer_of(ARG(5)), integer_of(ARG(6)), (throng_nat)integer_of(ARG(7))})

#define AS_HANDLE throng_int((int64_t)out.handle)
/* A secret that is neither bytes nor text is refused as an empty one, and never makes the group an open one. */
#define SECRET(i) (ARG(i)->type == THRONG_NULL ? NULL : is_sized(ARG(i)) ? ARG(i)->as.bytes : ""), is_sized(ARG(i)) ? ARG(i)->size : 0

/* The calls that give one thing back: its type, and how it becomes a value. */
#define QUERIES(X) \
    X(format_peer, throng_id_text, copy_of_text(c, out.text), sized_as(ARG(0), sizeof(throng_peer_id))) \
    X(format_entity, throng_id_text, copy_of_text(c, out.text), sized_as(ARG(0), sizeof(throng_entity_id))) \
    X(parse_peer, throng_peer_id, copy_of_bytes(c, &out, sizeof out), TEXT(0)) \
    X(parse_entity, throng_entity_id, copy_of_bytes(c, &out, sizeof out), TEXT(0)) \
    X(encode, throng_value, keep(c, out), *ARG(0)) \
    X(decode, throng_value, keep(c, out), DATA(0), THRONG_ANY) \
    X(join_start, throng_joining, AS_HANDLE, config_of(c, ARG(0))) \
    X(join_finish, throng_node, AS_HANDLE, HANDLE(joining, 0), 0) \
    X(key_file_id, throng_peer_id, peer_value(c, &out), TEXT(0)) \
    X(describe_node, throng_node_info, node_value(c, &out), NODE) \
    X(describe_peer, throng_peer_info, link_value(c, &out), NODE, PEER(1)) \
    X(now, double, throng_float(out), NODE) \
    X(world_time, double, throng_float(out), NODE) \
    X(find_replica_at, throng_replica, copy_of_bytes(c, &out.pose, sizeof out.pose), NODE, ID(1), NUMBER(2)) \
    X(find_replica, throng_replica, replica_value(c, &out), NODE, ID(1)) \
    X(parent, throng_entity_id, entity_id_value(c, &out), replica_of(c)) \
    X(blob_size, size_t, throng_int((int64_t)out), replica_of(c), TEXT(2)) \
    X(spawn, throng_entity, AS_HANDLE, NODE, entity_config_of(c, ARG(1))) \
    X(describe_entity, throng_replica, replica_value(c, &out), ENTITY) \
    X(ready, bool, throng_bool(out), ENTITY) \
    X(borrowed, bool, throng_bool(out), ENTITY) \
    X(whisper, uint64_t, throng_int((int64_t)out), NODE, PEER(1), TEXT(2)) \
    X(join_group, throng_group, AS_HANDLE, NODE, TEXT(1), SECRET(2)) \
    X(create_room, throng_room, AS_HANDLE, NODE, TEXT(1), (int32_t)integer_of(ARG(2)), TRUTH(3)) \
    X(join_room, throng_room, AS_HANDLE, NODE, TEXT(1)) \
    X(describe_room, throng_room_info, room_value(c, &out), ROOM) \
    X(room_round_trip, double, throng_float(out), ROOM, PEER(1), PEER(2)) \
    X(network_create, throng_network, AS_HANDLE, &(throng_network_config){(uint64_t)integer_of(ARG(0)), NUMBER(1), NUMBER(2), NUMBER(3)}) \
    X(network_join, throng_node, AS_HANDLE, NETWORK, config_of(c, ARG(1)))

static bool is_sized(const throng_value *value) { return value->type == THRONG_BYTES || value->type == THRONG_TEXT; }

static const void *sized_as(const throng_value *value, size_t size) {
    return value->type == THRONG_BYTES && value->size == size ? value->as.bytes : NULL;
}

/* Throng finds a replica again by its node and its id. */
static const throng_replica *replica_of(call *c) {
    const throng_entity_id *id = ID(1);
    throng_replica *replica = allocate(c, 1, sizeof *replica);
    if (id) {
        *replica = (throng_replica){.node = NODE, .id = *id};
    }
    return replica;
}

#define DEFINE_ACTION(name, ...) \
    static throng_status run_##name(call *c) { return throng_##name(__VA_ARGS__); }
ACTIONS(DEFINE_ACTION)

#define DEFINE_QUERY(name, type, as_value, ...) \
    static throng_status run_##name(call *c) { \
        type out; \
        throng_status status = throng_##name(__VA_ARGS__, &out); \
        if (status == THRONG_OK) { \
            c->result = as_value; \
        } \
        return status; \
    }
QUERIES(DEFINE_QUERY)

/* Object has a set of its own. */
static throng_status run_set_value(call *c) { return throng_set(ENTITY, TEXT(1), DATA(2)); }

static throng_status run_set_for(call *c) {
    size_t count;
    const throng_peer_id *peers = peers_of(c, ARG(1), &count);
    return throng_set_for(ENTITY, peers, count, TEXT(2), DATA(3));
}

static throng_status run_set_blob(call *c) {
    throng_value data = DATA(2);
    return throng_set_blob(ENTITY, TEXT(1), data.as.bytes, data.size);
}

static throng_status run_request(call *c) {
    uint64_t number;
    const throng_peer_id *operator_id = TEXT(4)[0] ? PEER(4) : NULL;
    if (c->problem[0]) { /* NULL would mean any operator. */
        return THRONG_INVALID;
    }
    throng_status status = throng_request(NODE, TEXT(1), DATA(2), TEXT(3), operator_id, &number);
    c->result = throng_int((int64_t)number);
    return status;
}

static throng_status run_poll(call *c) {
    const throng_event *events;
    size_t count;
    throng_status status = throng_poll(NODE, &events, &count);
    throng_value *items = allocate(c, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = event_value(c, &events[i]);
    }
    c->result = throng_array(items, count);
    return status;
}

/* Its second argument is how many the script knows of, which is right unless it has missed a poll. */
static throng_status run_replicas(call *c) {
    size_t count = (size_t)(uint32_t)integer_of(ARG(1));
    throng_replica *replicas = allocate(c, count, sizeof *replicas);
    throng_status status = throng_replicas(NODE, replicas, count, &count);
    c->result = frame_value(c, replicas, count);
    return status;
}

static throng_status run_sees(call *c) {
    size_t count;
    throng_sees(ENTITY, NULL, 0, &count);
    throng_replica *replicas = allocate(c, count, sizeof *replicas);
    throng_status status = throng_sees(ENTITY, replicas, count, &count);
    throng_value *ids = allocate(c, count, sizeof *ids);
    for (size_t i = 0; i < count; i++) {
        ids[i] = entity_id_value(c, &replicas[i].id);
    }
    c->result = throng_array(ids, count);
    return status == THRONG_INCOMPLETE ? THRONG_OK : status; /* One has come into sight between the two calls. */
}

static throng_status run_room_members(call *c) {
    throng_peer_id members[64];
    size_t count;
    throng_status status = throng_room_members(ROOM, members, COUNT(members), &count);
    c->result = peers_value(c, members, count);
    return status;
}

static throng_status run_network_partition(call *c) {
    size_t count = ARG(1)->type == THRONG_ARRAY ? ARG(1)->size : 0;
    throng_node *side = allocate(c, count, sizeof *side);
    for (size_t i = 0; i < count; i++) {
        side[i].handle = (uint64_t)integer_of(&ARG(1)->as.items[i]);
    }
    return throng_network_partition(NETWORK, side, count);
}

#define OTHERS(X) X(set_value, ) X(set_for, ) X(set_blob, ) X(request, ) X(poll, ) X(replicas, ) X(sees, ) X(room_members, ) X(network_partition, )
#define LIST(name, ...) {#name, run_##name},

const method methods[] = {ACTIONS(LIST) QUERIES(LIST) OTHERS(LIST){NULL, NULL}};
