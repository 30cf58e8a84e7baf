/* The add-on's native half: the class ThrongNative, whose static methods are the calls of throng.h.
 *
 * A call's arguments go from Variants to throng_values, and its result comes back the same way, so only variant.c and
 * extension.c know Godot. The nodes that a game uses are in GDScript. */
#ifndef THRONG_NATIVE_H
#define THRONG_NATIVE_H

#include <gdextension_interface.h>
#include <throng.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MOST_ARGUMENTS 8

typedef struct call {
    throng_value args[MOST_ARGUMENTS];
    throng_value result;
    /* The first thing that was wrong before Throng was asked. It is a better message than what follows from it. */
    char problem[256];
    struct allocation *memory;
} call;

typedef struct method {
    const char *name;
    throng_status (*run)(call *c);
} method;

/* call.c. What allocate and keep are given lasts until end_call. */
void *allocate(call *c, size_t count, size_t size);
throng_value keep(call *c, throng_value handed_out);
void complain(call *c, const char *problem);
void end_call(call *c);

/* variant.c */
bool load_variants(GDExtensionInterfaceGetProcAddress find);
throng_value value_of_variant(call *c, GDExtensionConstVariantPtr variant);
void set_variant(call *c, GDExtensionVariantPtr variant, const throng_value *value);

/* arguments.c. Each reads NULL as zero or empty. */
int64_t integer_of(const throng_value *value);
double number_of(const throng_value *value);
bool truth_of(const throng_value *value);
const char *text_of(const throng_value *value);
throng_value data_of(call *c, const throng_value *value);
const throng_pose *pose_of(call *c, const throng_value *value);
const throng_peer_id *peer_of(call *c, const throng_value *value);
const throng_peer_id *peers_of(call *c, const throng_value *value, size_t *count);
const throng_entity_id *entity_id_of(call *c, const throng_value *value);
const throng_config *config_of(call *c, const throng_value *map);
const throng_entity_config *entity_config_of(call *c, const throng_value *map);

/* results.c */
throng_value peer_value(call *c, const throng_peer_id *id);
throng_value entity_id_value(call *c, const throng_entity_id *id);
throng_value peers_value(call *c, const throng_peer_id *peers, size_t count);
throng_value copy_of_text(call *c, const char *text);
throng_value copy_of_bytes(call *c, const void *bytes, size_t size);
throng_value replica_value(call *c, const throng_replica *replica);
throng_value node_value(call *c, const throng_node_info *info);
throng_value link_value(call *c, const throng_peer_info *info);
throng_value room_value(call *c, const throng_room_info *info);
throng_value event_value(call *c, const throng_event *event);
throng_value frame_value(call *c, const throng_replica *replicas, size_t count);

/* methods.c. The last has no name. */
extern const method methods[];

#endif
