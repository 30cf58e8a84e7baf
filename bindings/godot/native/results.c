/* Turns Throng's structs into values, which the add-on's scripts get as dictionaries. */
#include "native.h"

typedef struct field {
    const char *name;
    throng_value value;
} field;

/* Most of an event's fields are empty, and each would cost two Variants. */
static bool is_empty(const throng_value *value) {
    switch (value->type) {
    case THRONG_NONE:
        return true;
    case THRONG_TEXT:
    case THRONG_ARRAY:
        return value->size == 0;
    case THRONG_BOOL:
    case THRONG_INT:
    case THRONG_FLOAT:
        return value->as.integer == 0;
    default:
        return false;
    }
}

static throng_value record(call *c, const field *fields, size_t count, bool sparse) {
    throng_value *items = allocate(c, 2 * count, sizeof *items);
    size_t size = 0;
    for (const field *f = fields; f < fields + count; f++) {
        if (!sparse || !is_empty(&f->value)) {
            items[2 * size] = throng_text(f->name);
            items[2 * size++ + 1] = f->value;
        }
    }
    return throng_map(items, size);
}

throng_value copy_of_text(call *c, const char *text) {
    size_t size = strlen(text) + 1;
    return throng_text(memcpy(allocate(c, size, 1), text, size));
}

throng_value peer_value(call *c, const throng_peer_id *id) {
    throng_id_text text = {{0}};
    if (memcmp(id, &(throng_peer_id){{0}}, sizeof *id) != 0) {
        throng_format_peer(id, &text);
    }
    return copy_of_text(c, text.text);
}

throng_value entity_id_value(call *c, const throng_entity_id *id) {
    throng_id_text text = {{0}};
    if (memcmp(id, &(throng_entity_id){{0}}, sizeof *id) != 0) {
        throng_format_entity(id, &text);
    }
    return copy_of_text(c, text.text);
}

throng_value peers_value(call *c, const throng_peer_id *peers, size_t count) {
    throng_value *items = allocate(c, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = peer_value(c, &peers[i]);
    }
    return throng_array(items, count);
}

throng_value copy_of_bytes(call *c, const void *bytes, size_t size) { return throng_bytes(memcpy(allocate(c, size, 1), bytes, size), size); }

throng_value replica_value(call *c, const throng_replica *replica) {
    throng_value properties;
    throng_properties(replica, &properties);
    field fields[] = {
        {"id", entity_id_value(c, &replica->id)},  {"owner", peer_value(c, &replica->owner)}, {"kind", throng_text(replica->kind)},
        {"scene", throng_text(replica->scene)},    {"radius", throng_float(replica->radius)}, {"pose", copy_of_bytes(c, &replica->pose, sizeof replica->pose)},
        {"properties", properties.type == THRONG_MAP ? keep(c, properties) : throng_map(NULL, 0)},
    };
    return record(c, fields, COUNT(fields), false);
}

throng_value node_value(call *c, const throng_node_info *info) {
    field fields[] = {
        {"id", peer_value(c, &info->id)},
        {"address", copy_of_text(c, info->address)},
        {"cell_size", throng_float(info->cell_size)},
        {"bytes_sent", throng_int((int64_t)info->bytes_sent)},
        {"bytes_received", throng_int((int64_t)info->bytes_received)},
        {"rate", throng_int(info->rate)},
        {"links", throng_int(info->links)},
        {"neighbours", throng_int(info->neighbours)},
        {"unreachable", throng_int(info->unreachable)},
        {"nat", throng_int(info->nat)},
    };
    return record(c, fields, COUNT(fields), false);
}

throng_value link_value(call *c, const throng_peer_info *info) {
    field fields[] = {
        {"version", copy_of_text(c, info->version)},    {"name", copy_of_text(c, info->name)}, {"role", copy_of_text(c, info->role)},
        {"round_trip", throng_float(info->round_trip)}, {"loss", throng_float(info->loss)},    {"direct", throng_bool(info->direct)},
    };
    return record(c, fields, COUNT(fields), false);
}

throng_value room_value(call *c, const throng_room_info *info) {
    field fields[] = {
        {"id", copy_of_text(c, info->id)},    {"name", copy_of_text(c, info->name)},  {"scene", copy_of_text(c, info->scene)},
        {"host", peer_value(c, &info->host)}, {"members", throng_int(info->members)}, {"capacity", throng_int(info->capacity)},
    };
    return record(c, fields, COUNT(fields), false);
}

throng_value event_value(call *c, const throng_event *e) {
    throng_value *rooms = allocate(c, e->room_count, sizeof *rooms);
    for (size_t i = 0; i < e->room_count; i++) {
        rooms[i] = room_value(c, &e->rooms[i]);
    }
    bool describes = e->type == THRONG_APPEARED || e->type == THRONG_OWNER_CHANGED;
    bool places = e->type == THRONG_EMITTED || e->type == THRONG_VANISHED;
    field fields[] = {
        {"type", throng_int(e->type)},
        {"status", throng_int(e->status)},
        {"error", throng_text(e->error)},
        {"replica", describes ? replica_value(c, &e->replica) : throng_none()},
        {"pose", places ? throng_bytes(&e->replica.pose, sizeof e->replica.pose) : throng_none()},
        {"id", entity_id_value(c, &e->id)},
        {"peer", peer_value(c, &e->peer)},
        {"entity", throng_int((int64_t)e->entity.handle)},
        {"name", throng_text(e->name)},
        {"text", throng_text(e->text)},
        {"place", throng_text(e->place)},
        {"data", e->data},
        {"age", throng_float(e->age)},
        {"number", throng_int((int64_t)e->number)},
        {"peers", peers_value(c, e->peers, e->peer_count)},
        {"rooms", throng_array(rooms, e->room_count)},
        {"reason", throng_int(e->reason)},
        {"scope", throng_int(e->scope)},
        {"online", throng_bool(e->online)},
    };
    return record(c, fields, COUNT(fields), true);
}

/* A frame is two runs of bytes, the ids and the poses, so that its cost in Variants does not grow with the replicas. */
throng_value frame_value(call *c, const throng_replica *replicas, size_t count) {
    throng_entity_id *ids = allocate(c, count, sizeof *ids);
    throng_pose *poses = allocate(c, count, sizeof *poses);
    for (size_t i = 0; i < count; i++) {
        ids[i] = replicas[i].id;
        poses[i] = replicas[i].pose;
    }
    throng_value *items = allocate(c, 2, sizeof *items);
    items[0] = throng_bytes(ids, count * sizeof *ids);
    items[1] = throng_bytes(poses, count * sizeof *poses);
    return throng_array(items, 2);
}
