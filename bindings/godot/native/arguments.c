/* Reads what the add-on's scripts pass. Their types are checked in GDScript, so a wrong one here only must not crash. */
#include "native.h"

static bool is(const throng_value *value, throng_type type) { return value && value->type == type; }

int64_t integer_of(const throng_value *value) { return is(value, THRONG_INT) ? value->as.integer : 0; }

double number_of(const throng_value *value) { return is(value, THRONG_FLOAT) ? value->as.number : (double)integer_of(value); }

bool truth_of(const throng_value *value) { return is(value, THRONG_BOOL) && value->as.boolean; }

const char *text_of(const throng_value *value) { return is(value, THRONG_TEXT) ? value->as.text : ""; }

static size_t length_of(const throng_value *value) { return is(value, THRONG_ARRAY) ? value->size : 0; }

throng_value data_of(call *c, const throng_value *value) {
    if (is(value, THRONG_BYTES)) {
        return throng_raw(value->as.bytes, value->size);
    }
    if (is(value, THRONG_NULL)) {
        return throng_none();
    }
    complain(c, "what has a name in ThrongWorld.untyped must be a PackedByteArray");
    return throng_sized(THRONG_ANY, NULL, 0);
}

const throng_pose *pose_of(call *c, const throng_value *value) {
    if (length_of(value) != 4) {
        return NULL;
    }
    const throng_value *items = value->as.items;
    throng_pose *pose = allocate(c, 1, sizeof *pose);
    *pose = (throng_pose){items[0].as.vec, items[1].as.vec, items[2].as.quat, items[3].as.vec};
    return pose;
}

/* An id that cannot be read is NULL, which the call then refuses. */
const throng_peer_id *peer_of(call *c, const throng_value *value) {
    throng_peer_id *id = allocate(c, 1, sizeof *id);
    if (throng_parse_peer(text_of(value), id) != THRONG_OK) {
        complain(c, throng_error());
        return NULL;
    }
    return id;
}

const throng_entity_id *entity_id_of(call *c, const throng_value *value) {
    throng_entity_id *id = allocate(c, 1, sizeof *id);
    if (throng_parse_entity(text_of(value), id) != THRONG_OK) {
        complain(c, throng_error());
        return NULL;
    }
    return id;
}

const throng_peer_id *peers_of(call *c, const throng_value *value, size_t *count) {
    *count = length_of(value);
    throng_peer_id *peers = allocate(c, *count, sizeof *peers);
    for (size_t i = 0; i < *count; i++) {
        const throng_peer_id *peer = peer_of(c, &value->as.items[i]);
        if (!peer) {
            return NULL;
        }
        peers[i] = *peer;
    }
    return peers;
}

static const char *const *texts_of(call *c, const throng_value *value, size_t *count) {
    *count = length_of(value);
    const char **texts = allocate(c, *count, sizeof(const char *));
    for (size_t i = 0; i < *count; i++) {
        texts[i] = text_of(&value->as.items[i]);
    }
    return texts;
}

#define READ(field, reader) .field = reader(throng_field(map, #field))

const throng_config *config_of(call *c, const throng_value *map) {
    throng_config *config = allocate(c, 1, sizeof *config);
    *config = (throng_config){
        READ(world, text_of),        READ(version, text_of),       READ(listen, text_of),        READ(key_file, text_of),
        READ(peer_file, text_of),    READ(authority, text_of),     READ(ticket, text_of),        READ(ban_file, text_of),
        READ(cache_file, text_of),
        READ(cell_size, number_of),  READ(upstream, integer_of),   READ(downstream, integer_of), READ(speed_limit, number_of),
        READ(lag_delay, number_of),  READ(lag_jitter, number_of),  READ(lag_loss, number_of),    READ(decline_serving, truth_of),
        READ(accept_gifts, truth_of), READ(relay_only, truth_of),  READ(port_mapping, truth_of), READ(lan, truth_of),
        READ(log, truth_of),
    };
    config->seeds = texts_of(c, throng_field(map, "seeds"), &config->seed_count);
    config->compatible_versions = texts_of(c, throng_field(map, "compatible_versions"), &config->compatible_version_count);
    config->operators = peers_of(c, throng_field(map, "operators"), &config->operator_count);
    return config;
}

const throng_entity_config *entity_config_of(call *c, const throng_value *map) {
    throng_entity_config *config = allocate(c, 1, sizeof *config);
    *config = (throng_entity_config){
        READ(scene, text_of),       READ(kind, text_of),              READ(radius, number_of),         READ(interest, number_of),
        READ(tolerance, number_of), READ(angle_tolerance, number_of), READ(max_rate, number_of),       READ(weight, number_of),
        READ(hidden, truth_of),     READ(claimable, truth_of),        READ(stays_claimable, truth_of), READ(lasting, truth_of),
    };
    const throng_pose *pose = pose_of(c, throng_field(map, "pose"));
    if (pose) {
        config->pose = *pose;
    }
    const throng_value *given = throng_field(map, "properties");
    config->property_count = is(given, THRONG_MAP) ? given->size : 0;
    throng_property *properties = allocate(c, config->property_count, sizeof *properties);
    for (size_t i = 0; i < config->property_count; i++) {
        properties[i] = (throng_property){text_of(&given->as.items[2 * i]), data_of(c, &given->as.items[2 * i + 1])};
    }
    config->properties = properties;
    return config;
}
