/* Throng keeps a virtual world in step among its players' machines, with no game server.
 *
 * A game joins a world and spawns the entities that it owns. Each frame it moves those, polls for what has happened,
 * and draws the replicas: the entities of other peers that its own can see.
 *
 * Errors   A call returns THRONG_OK or what went wrong, and throng_error() says it in words. A call that fails has
 *          changed nothing. A stale handle, a null pointer and text that is not UTF-8 are errors like any other.
 * Memory   Throng copies what it is given. What it hands out is one of three things:
 *            - written into memory of yours, such as a throng_replica;
 *            - lent until the next throng_poll or throng_close of the same node: events, and every const char * in
 *              a struct;
 *            - a throng_value of yours, which you give to throng_free.
 * Threads  Any thread may make any call, and Throng never calls you. Only the calls that join, throng_wait
 *          and throng_close wait. The library cannot be unloaded, or used in a child after fork.
 * Structs  Zero one before you fill it in. A field that is left at zero has its default.
 * Units    Times are in seconds. Distances and axes are the game's own.
 */
#ifndef THRONG_H
#define THRONG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum throng_status {
    THRONG_OK,
    THRONG_INCOMPLETE,   /* The array is full, and there was more. Or a wait has ended with nothing yet. */
    THRONG_STALE,        /* The handle is zero, or what it named has ended. */
    THRONG_INVALID,      /* A value makes no sense, such as NULL, NaN or a negative radius. */
    THRONG_TOO_LARGE,    /* A value is beyond one of the limits. */
    THRONG_BUSY,         /* Too much is already on its way. The same call may succeed later. */
    THRONG_CLOSED,       /* The node has left its world, or is no longer in the room or group. */
    THRONG_NOT_OWNER,    /* This node, or the peer that was asked, does not own the entity. */
    THRONG_NOT_FOUND,    /* There is no such entity, property, blob, room, member or service. */
    THRONG_WRONG_TYPE,   /* The value has another type than was asked for. */
    THRONG_UNREACHABLE,  /* A seed or a peer could not be found, or did not answer. */
    THRONG_REFUSED,      /* A peer has said no. */
    THRONG_FULL,         /* The room has no place left. */
    THRONG_FAILED,       /* An operator could not carry out the request. */
    THRONG_VERSION,      /* A seed runs another version of the game, or of Throng's protocol. */
    THRONG_WORLD,        /* A seed belongs to another world. */
    THRONG_TICKET,       /* A closed world does not admit this node's ticket. */
    THRONG_BANNED,       /* The same, and no new ticket would help. */
    THRONG_NOT_OPEN_YET, /* The world lets no player in until its operators are up. */
    THRONG_KEY_IN_USE,   /* Another running node has this node's key. */
    THRONG_SYSTEM,       /* The operating system has said no, as to a port that is taken. */
    THRONG_INTERNAL      /* A fault in Throng. Please report it, with the message. */
} throng_status;

/* Says why this thread's last call that did not return THRONG_OK failed. It is good until the next such call. */
const char *throng_error(void);

/* This header and a library fit together if throng_abi() returns THRONG_ABI. */
#define THRONG_ABI 1
int32_t throng_abi(void);

/* ---- Limits, in bytes ---- */

#define THRONG_MAX_NAME 128        /* A world, version, scene or kind, or the name of anything. */
#define THRONG_MAX_PROPERTY 16384  /* One property's value. An entity has 256, of 65,536 bytes in all. */
#define THRONG_MAX_RELIABLE 65536  /* A reliable event or message, or a request. */
#define THRONG_MAX_UNRELIABLE 850  /* An unreliable event or message. */
#define THRONG_MAX_SHARED 8192     /* A message in a group or a room. */
#define THRONG_MAX_TEXT 2048       /* A line of chat. */
#define THRONG_MAX_BLOB 16777216

/* ---- Handles and ids ---- */

/* A handle names something in this process. Zero names nothing, and none is ever used again. */
typedef struct throng_node { uint64_t handle; } throng_node;
typedef struct throng_joining { uint64_t handle; } throng_joining;
typedef struct throng_entity { uint64_t handle; } throng_entity;
typedef struct throng_group { uint64_t handle; } throng_group;
typedef struct throng_room { uint64_t handle; } throng_room;
typedef struct throng_network { uint64_t handle; } throng_network;

/* An id means the same on every peer. Compare ids with memcmp. All zeroes name nothing. */
typedef struct throng_peer_id { uint8_t bytes[32]; } throng_peer_id;
typedef struct throng_entity_id { uint8_t bytes[48]; } throng_entity_id;

/* An id as text, the same as in Go and on the command line. */
typedef struct throng_id_text { char text[96]; } throng_id_text;

throng_status throng_format_peer(const throng_peer_id *id, throng_id_text *text);
throng_status throng_parse_peer(const char *text, throng_peer_id *id);
throng_status throng_format_entity(const throng_entity_id *id, throng_id_text *text);
throng_status throng_parse_entity(const char *text, throng_entity_id *id);

/* ---- Poses ---- */

typedef struct throng_vec { double x, y, z; } throng_vec;

/* Given as zero, it is no rotation. Any other is scaled to a unit. */
typedef struct throng_quat { double x, y, z, w; } throng_quat;

typedef struct throng_pose {
    throng_vec position;
    throng_vec velocity; /* Units a second. */
    throng_quat rotation;
    throng_vec angular_velocity; /* Radians a second, about the world's axes. */
} throng_pose;

/* ---- Values ----
 *
 * Properties, events, messages and requests all carry a value. A typed one travels as CBOR, and is the same as a
 * facade.Property in Go, a Variant in Godot and a Value in C#. A Go struct is a map with its fields' names as keys. */

typedef enum throng_type {
    THRONG_NONE, /* No value. It deletes a property, and sends an event with no data. */
    THRONG_RAW,  /* Bytes that travel as they are, with no type: as.bytes and size. */
    THRONG_ANY,  /* Only to ask for a typed value, whichever type it has. */
    THRONG_NULL,
    THRONG_BOOL,  /* as.boolean */
    THRONG_INT,   /* as.integer */
    THRONG_UINT,  /* as.natural. THRONG_ANY gives it only for a number that is too large for THRONG_INT. */
    THRONG_FLOAT, /* as.number. A whole number may be read as one too. */
    THRONG_TEXT,  /* as.text and size, in UTF-8. What Throng hands out also ends in a zero. */
    THRONG_BYTES, /* as.bytes and size */
    THRONG_VEC,   /* as.vec. It travels as a map of X, Y and Z. */
    THRONG_QUAT,  /* as.quat. It travels as a map of X, Y, Z and W. */
    THRONG_ARRAY, /* as.items has size values. */
    THRONG_MAP    /* as.items has size pairs: key, value, key, value. A key is text, bytes or a whole number. */
} throng_type;

typedef struct throng_value {
    throng_type type;
    size_t size;
    union {
        bool boolean;
        int64_t integer;
        uint64_t natural;
        double number;
        const char *text;
        const void *bytes;
        throng_vec vec;
        throng_quat quat;
        const struct throng_value *items;
    } as;
    uintptr_t memory; /* For throng_free. */
} throng_value;

/* These make values to give to Throng. They copy nothing, and what they return needs no throng_free. */
static inline throng_value throng_sized(throng_type type, const void *start, size_t size) {
    throng_value v;
    memset(&v, 0, sizeof v);
    v.type = type;
    v.size = size;
    v.as.bytes = start;
    return v;
}
static inline throng_value throng_none(void) { return throng_sized(THRONG_NONE, NULL, 0); }
static inline throng_value throng_null(void) { return throng_sized(THRONG_NULL, NULL, 0); }
static inline throng_value throng_raw(const void *bytes, size_t size) { return throng_sized(THRONG_RAW, bytes, size); }
static inline throng_value throng_bytes(const void *bytes, size_t size) { return throng_sized(THRONG_BYTES, bytes, size); }
static inline throng_value throng_text(const char *text) { return throng_sized(THRONG_TEXT, text, text ? strlen(text) : 1); }
static inline throng_value throng_array(const throng_value *items, size_t count) { return throng_sized(THRONG_ARRAY, items, count); }
static inline throng_value throng_map(const throng_value *items, size_t pairs) { return throng_sized(THRONG_MAP, items, pairs); }
static inline throng_value throng_bool(bool b) { throng_value v = throng_sized(THRONG_BOOL, NULL, 0); v.as.boolean = b; return v; }
static inline throng_value throng_int(int64_t i) { throng_value v = throng_sized(THRONG_INT, NULL, 0); v.as.integer = i; return v; }
static inline throng_value throng_uint(uint64_t u) { throng_value v = throng_sized(THRONG_UINT, NULL, 0); v.as.natural = u; return v; }
static inline throng_value throng_float(double f) { throng_value v = throng_sized(THRONG_FLOAT, NULL, 0); v.as.number = f; return v; }
static inline throng_value throng_vector(throng_vec p) { throng_value v = throng_sized(THRONG_VEC, NULL, 0); v.as.vec = p; return v; }
static inline throng_value throng_rotation(throng_quat q) { throng_value v = throng_sized(THRONG_QUAT, NULL, 0); v.as.quat = q; return v; }

/* Gives the bytes that a value travels as, in a THRONG_RAW value. Values nest at most 32 deep. */
throng_status throng_encode(throng_value value, throng_value *raw);

/* Reads a THRONG_RAW value, such as an event's data, as one type. THRONG_NONE is THRONG_NOT_FOUND. Other peers can send
 * anything, so expect THRONG_WRONG_TYPE. This and every call that hands out a value leave THRONG_NONE if they fail. */
throng_status throng_decode(throng_value raw, throng_type type, throng_value *value);

/* Returns what a map has under a key, or NULL. */
const throng_value *throng_field(const throng_value *map, const char *key);

/* Frees a value that Throng has handed out, with all that is in it, and leaves THRONG_NONE. It does nothing to any other
 * value, or to NULL. A bool, number, vec or quat holds no memory, and need not be freed. */
void throng_free(throng_value *value);

/* ---- Joining a world ---- */

#define THRONG_UNLIMITED (-1)

/* Only world is required. NULL stands for an empty text or list. */
typedef struct throng_config {
    const char *world;   /* Peers of different worlds never meet. */
    const char *version; /* The game's own. A peer with another is refused, unless each lists the other's: */
    const char *const *compatible_versions; /* "1.*" stands for all that start with "1.". */
    size_t compatible_version_count;

    /* Peers to join through, each a host:port, the URL of a peer list, or a multiaddr. None: start the world. */
    const char *const *seeds;
    size_t seed_count;
    const char *listen;    /* A host:port. Empty: every interface, a free port. */
    const char *key_file;  /* Keeps the node's identity, and is made if it is missing. Empty: a fresh identity. */
    const char *peer_file; /* Remembers peers, so that the node gets in next time even if every seed is down. */
    const char *cache_file; /* Keeps operators' static entities until the next start. Empty: only while the node runs. */

    /* For a closed world: its authority's public key, this node's ticket, and where to keep the bans. */
    const char *authority;
    const char *ticket;
    const char *ban_file;
    /* The peers that may answer requests. In a closed world, none means any whose ticket has the role "operator". */
    const throng_peer_id *operators;
    size_t operator_count;

    /* The largest interest, and best about four times the usual one. The founder sets it (0: 1,000), and others adopt it. */
    double cell_size;
    int64_t upstream;   /* The most bytes to send in a second. 0: 125,000. Or THRONG_UNLIMITED. */
    int64_t downstream; /* What peers are asked to keep within together. 0: 1,250,000. */
    double speed_limit; /* Replicas that go faster stand still, with THRONG_GUARD_REFUSED. 0: no limit. */

    /* Added to each packet that the node sends, to try a game on a poor connection. The loss is from 0 to under 1. */
    double lag_delay, lag_jitter, lag_loss;

    bool decline_serving; /* Do no work for others, as on a metered connection. */
    bool accept_gifts;    /* Let other peers hand this node entities with throng_give. */
    bool relay_only;      /* Send everything through a seed, so that no other peer learns this node's address. */
    bool port_mapping;    /* Ask the router to forward the node's port. */
    bool lan;             /* Find peers on the local network. With no seeds, start the world only if there are none. */
    bool log;             /* Write what the node does to standard error. */
} throng_config;

/* Enters a world, or with no seeds starts one. It returns once a peer has let the node in, or fails within 10 s. */
throng_status throng_join(const throng_config *config, throng_node *node);

/* throng_join for a game that keeps drawing. Call throng_join_finish each frame, with a timeout of 0, for as long as it
 * returns THRONG_INCOMPLETE. Any other outcome ends the handle, and so does throng_join_cancel, which returns
 * once the port is free again. */
throng_status throng_join_start(const throng_config *config, throng_joining *joining);
throng_status throng_join_finish(throng_joining joining, double timeout, throng_node *node);
throng_status throng_join_cancel(throng_joining joining);

/* Leaves the world within 2 s, or 14 s while gifts are under way. It ends the handles of the node and of all that is its. */
throng_status throng_close(throng_node node);

/* Gives the id of a node with this key_file, which a login service needs to issue a ticket. It makes a missing file. */
throng_status throng_key_file_id(const char *key_file, throng_peer_id *id);

/* Replaces the node's ticket with a later one. */
throng_status throng_renew_ticket(throng_node node, const char *ticket);

/* ---- The node ---- */

typedef enum throng_nat {
    THRONG_NAT_UNKNOWN,
    THRONG_NAT_NONE,
    THRONG_NAT_FIREWALL,
    THRONG_NAT_FULL_CONE,
    THRONG_NAT_PORT_RESTRICTED,
    THRONG_NAT_SYMMETRIC,
    THRONG_NAT_NO_UDP
} throng_nat;

typedef struct throng_node_info {
    throng_peer_id id;
    char address[96]; /* What another node puts in its seeds. Behind a router, it works only on the LAN. */
    double cell_size;
    uint64_t bytes_sent, bytes_received;
    int64_t rate;        /* The bytes a second that the node lets itself send now. */
    int32_t links;       /* Open now. */
    int32_t neighbours;  /* Those of them that lead to a peer with an entity nearby. */
    int32_t unreachable; /* Peers that are said to be near, and do not answer. */
    throng_nat nat;
} throng_node_info;

throng_status throng_describe_node(throng_node node, throng_node_info *info);

typedef struct throng_peer_info {
    char version[THRONG_MAX_NAME + 1];
    char name[THRONG_MAX_NAME + 1], role[THRONG_MAX_NAME + 1]; /* From its ticket, in a closed world. */
    double round_trip;
    double loss; /* From 0 to 1. */
    bool direct; /* Through no relay or tunnel. */
} throng_peer_info;

/* THRONG_NOT_FOUND unless the node has a link to the peer. */
throng_status throng_describe_peer(throng_node node, const throng_peer_id *peer, throng_peer_info *info);

/* The node's own clock, which starts at 0 and never jumps. throng_move_at and throng_replicas_at go by it. */
throng_status throng_now(throng_node node, double *time);

/* The time since the world was founded, which all its peers agree on to within some milliseconds. */
throng_status throng_world_time(throng_node node, double *time);

/* ---- Replicas ---- */

/* An entity as it is at one moment. */
typedef struct throng_replica {
    throng_entity_id id;
    throng_peer_id owner;
    throng_pose pose;
    double radius;
    const char *kind;
    const char *scene;
    throng_node node; /* The one that has it. */
    double time;      /* When it had this pose, on the clock of throng_now. */
} throng_replica;

/* Fills an array with the remote entities that the node's own can see, as they should be drawn now. Which there are,
 * and their properties, change only in throng_poll.
 *
 * This and every call that fills an array set count to how many they wrote, and return THRONG_INCOMPLETE if there were
 * more. Given NULL and a capacity of 0, they set count to how many there are. */
throng_status throng_replicas(throng_node node, throng_replica *replicas, size_t capacity, size_t *count);

/* The same for a time up to 2 s ago, with the poses that the owners really had. It includes the node's own entities, and
 * those that have vanished since. Look back by the one-way delay and 0.1 s for a past that needs no guessing. */
throng_status throng_replicas_at(throng_node node, double time, throng_replica *replicas, size_t capacity, size_t *count);

/* One of each of those, or THRONG_NOT_FOUND. */
throng_status throng_find_replica(throng_node node, const throng_entity_id *id, throng_replica *replica);
throng_status throng_find_replica_at(throng_node node, const throng_entity_id *id, double time, throng_replica *replica);

/* Reads the present value of a property, as throng_decode does. That works for one of the node's own entities too, and
 * for a replica that has vanished in the last poll. */
throng_status throng_get(const throng_replica *replica, const char *name, throng_type type, throng_value *value);

/* Gives all its properties, as a THRONG_MAP from their names to THRONG_RAW values. */
throng_status throng_properties(const throng_replica *replica, throng_value *map);

/* Gives the entity that it is attached to, or THRONG_NOT_FOUND. */
throng_status throng_parent(const throng_replica *replica, throng_entity_id *parent);

/* Gives the size of one of its blobs, or THRONG_NOT_FOUND. */
throng_status throng_blob_size(const throng_replica *replica, const char *name, size_t *size);

/* Gets a blob, and ends in THRONG_FETCHED. */
throng_status throng_fetch(throng_node node, const throng_entity_id *id, const char *name);

/* Finds out why the node does not list an entity, and ends in THRONG_EXPLAINED. */
throng_status throng_explain(throng_node node, const throng_entity_id *id);

/* ---- The node's own entities ---- */

typedef struct throng_property {
    const char *name;
    throng_value value;
} throng_property;

typedef struct throng_entity_config {
    const char *scene; /* Entities see only their own scene. */
    const char *kind;  /* Tells other peers what to make of it. */
    throng_pose pose;
    double radius;          /* Of its body, which can be seen from that much further. At most the cell size. */
    double interest;        /* How far it sees. 0: nothing. At most the cell size. */
    double tolerance;       /* How far a replica close by may stray before a new pose is sent. 0: 0.1. */
    double angle_tolerance; /* The same for rotation, in radians. 0: 0.05. */
    double max_rate;        /* The most poses to send in a second. 0: 20. */
    double weight;          /* Its share of a short upstream, from 0.01 to 100. 0: 1. */
    const throng_property *properties;
    size_t property_count;
    bool hidden;          /* It sees and is not seen, as a spectator's camera. */
    bool claimable;       /* Any peer may take it with throng_claim. */
    bool stays_claimable; /* And again once it has changed hands, as a ball. */
    bool lasting;         /* When its owner goes, a peer that sees it gets THRONG_ACQUIRED. */
} throng_entity_config;

/* The handle ends with throng_despawn, or with the poll that reports THRONG_RELEASED. */
throng_status throng_spawn(throng_node node, const throng_entity_config *config, throng_entity *entity);
throng_status throng_despawn(throng_entity entity);

/* Fills an array with the node's own entities, oldest first. */
throng_status throng_entities(throng_node node, throng_entity *entities, size_t capacity, size_t *count);
throng_status throng_find_entity(throng_node node, const throng_entity_id *id, throng_entity *entity);

/* Gives the entity's own present state, with its id. */
throng_status throng_describe_entity(throng_entity entity, throng_replica *state);

/* Says whether its view has become whole since it was spawned or teleported: the moment to end a loading screen. */
throng_status throng_ready(throng_entity entity, bool *ready);

/* Fills an array with what is within this entity's interest: replicas, and the node's other entities. */
throng_status throng_sees(throng_entity entity, throng_replica *replicas, size_t capacity, size_t *count);

/* Call it every frame: Throng decides what to send. A velocity that is left at zero is estimated from the last few
 * poses, and one that is given holds until the next move. */
throng_status throng_move(throng_entity entity, const throng_pose *pose);

/* The same for a pose that held at a time on the clock of throng_now, as at one of a game's fixed steps. */
throng_status throng_move_at(throng_entity entity, const throng_pose *pose, double time);

/* Puts the entity elsewhere, in the same scene or another. Its replicas show no path between. */
throng_status throng_teleport(throng_entity entity, const char *scene, const throng_pose *pose);

/* Attaches the entity to a parent that the node owns or lists, at a pose in the parent's own axes. It cannot be moved or
 * teleported until throng_detach or THRONG_DETACHED. */
throng_status throng_attach(throng_entity entity, const throng_entity_id *parent, const throng_pose *local);
throng_status throng_detach(throng_entity entity);

throng_status throng_set_interest(throng_entity entity, double radius);
throng_status throng_set_weight(throng_entity entity, double weight);

/* Changes a property: reliable state, of which the latest value wins. Setting the same value again sends nothing. */
throng_status throng_set(throng_entity entity, const char *name, throng_value value);

/* The same for a property that only some peers are sent, at most 64. */
throng_status throng_set_for(throng_entity entity, const throng_peer_id *peers, size_t count, const char *name, throng_value value);

/* Gives the entity a large value, such as an avatar, which goes only to the peers that call throng_fetch. Replicas get a
 * property of that name, so THRONG_CHANGED tells of a new one. Delete it with throng_set. */
throng_status throng_set_blob(throng_entity entity, const char *name, const void *bytes, size_t size);

/* ---- Events and messages ---- */

typedef enum throng_delivery {
    THRONG_RELIABLE,  /* Once and in order. */
    THRONG_UNRELIABLE /* At most once, in any order, and it waits for nothing. */
} throng_delivery;

/* Sends an event to all the peers that list the entity, or to those of them that are within a radius. */
throng_status throng_emit(throng_entity entity, const char *name, throng_value data, throng_delivery delivery);
throng_status throng_emit_within(throng_entity entity, double radius, const char *name, throng_value data, throng_delivery delivery);

/* Sends a message to a peer, or to an entity's owner, near or far. If it is given up, this node gets THRONG_UNDELIVERED. */
throng_status throng_send(throng_node node, const throng_peer_id *to, const char *name, throng_value data, throng_delivery delivery);
throng_status throng_send_entity(throng_node node, const throng_entity_id *to, const char *name, throng_value data, throng_delivery delivery);

/* Asks a studio's operator to decide something, and ends within 30 s in THRONG_ANSWERED with this number. Of requests
 * with the same key, only one takes effect. The key may be NULL, and so may the operator, for any of the config's. */
throng_status throng_request(throng_node node, const char *service, throng_value data, const char *key, const throng_peer_id *operator_id, uint64_t *number);

/* ---- Ownership ---- */

/* Asks for another peer's entity, and ends in THRONG_ACQUIRED or THRONG_HAND_OVER_FAILED. With a pose that is not NULL,
 * the replica shows that at once, as when a player kicks a ball. */
throng_status throng_claim(throng_node node, const throng_entity_id *id, const throng_pose *pose);

/* Hands the entity to a peer that accepts gifts, and ends in THRONG_RELEASED or THRONG_HAND_OVER_FAILED. */
throng_status throng_give(throng_entity entity, const throng_peer_id *to);

throng_status throng_set_claimable(throng_entity entity, bool claimable);

/* Says whether the entity is an operator's persistent one, which goes back there when it is despawned. */
throng_status throng_borrowed(throng_entity entity, bool *borrowed);

/* ---- Chat ---- */

/* Sends text to the peers that list the entity. */
throng_status throng_say(throng_entity entity, const char *text);

/* Sends text to one peer, and ends in THRONG_DELIVERED or THRONG_UNDELIVERED with this number. */
throng_status throng_whisper(throng_node node, const throng_peer_id *to, const char *text, uint64_t *number);

/* Starts or stops THRONG_PRESENCE_CHANGED for a peer. */
throng_status throng_watch_presence(throng_node node, const throng_peer_id *peer, bool watch);

/* Ignores a peer's chat, or stops doing so. Its entities and messages still come. */
throng_status throng_block(throng_node node, const throng_peer_id *peer, bool block);

/* Joins a channel that spans scenes, such as a guild's. With a secret of 16 or more random bytes, only those who have it
 * can find the group. Without one, give NULL and 0. The handle ends with throng_leave_group. */
throng_status throng_join_group(throng_node node, const char *name, const void *secret, size_t secret_size, throng_group *group);
throng_status throng_group_say(throng_group group, const char *text);
throng_status throng_group_send(throng_group group, const char *name, throng_value data);
throng_status throng_leave_group(throng_group group);

/* ---- Rooms ----
 *
 * A room is a match or a party of up to 64. One member is its host, and puts all reliable messages into one order. When
 * the host goes, the oldest member takes over. */

typedef struct throng_room_info {
    char id[24]; /* Whoever knows it can join. */
    char name[THRONG_MAX_NAME + 1];
    char scene[THRONG_MAX_NAME + 1]; /* The room's own, for its entities. Empty in THRONG_ROOMS_LISTED. */
    throng_peer_id host;
    int32_t members, capacity;
} throng_room_info;

/* Each ends in THRONG_ROOM_ENTERED or THRONG_ROOM_CLOSED. A capacity of 0 is 64. The handle ends with throng_leave_room,
 * so call that after THRONG_ROOM_CLOSED too. */
throng_status throng_create_room(throng_node node, const char *name, int32_t capacity, bool unlisted, throng_room *room);
throng_status throng_join_room(throng_node node, const char *id, throng_room *room);
throng_status throng_leave_room(throng_room room);

/* Ends in THRONG_ROOMS_LISTED. */
throng_status throng_list_rooms(throng_node node);

throng_status throng_describe_room(throng_room room, throng_room_info *info);

/* Fills an array with the members, oldest first. */
throng_status throng_room_members(throng_room room, throng_peer_id *members, size_t capacity, size_t *count);

/* The time there and back between any two members. THRONG_NOT_FOUND until that is known, which may take 10 s. */
throng_status throng_room_round_trip(throng_room room, const throng_peer_id *a, const throng_peer_id *b, double *time);

/* Sends a message to all members, this node included, or to one. */
throng_status throng_room_broadcast(throng_room room, const char *name, throng_value data, throng_delivery delivery);
throng_status throng_room_send(throng_room room, const throng_peer_id *to, const char *name, throng_value data, throng_delivery delivery);

/* ---- What has happened ---- */

/* Each lists the fields of throng_event that it sets. Later releases add types, so ignore those that you do not know. */
typedef enum throng_event_type {
    THRONG_APPEARED = 1,     /* replica is now listed, with all its properties. */
    THRONG_VANISHED,         /* replica is no longer listed, for a reason. */
    THRONG_CHANGED,          /* replica's property name is now data, which is THRONG_NONE if it was deleted. */
    THRONG_EMITTED,          /* replica has emitted name with data, age ago. It has the pose of that moment. */
    THRONG_RECEIVED,         /* peer has sent name with data, age ago, to the node or to its entity id. */
    THRONG_UNDELIVERED,      /* name with data and delivery, or whisper number with text, did not reach peer or id:
                                status. other is the entity that emitted it, if one did. */
    THRONG_MISSED,           /* number events were lost, because the game did not poll or a peer was out of touch. */
    THRONG_VIEW_INCOMPLETE,  /* The entity id has not become ready in 10 s. peers do not answer. */
    THRONG_STATUS_CHANGED,   /* The node is online, or cannot reach its world: status. It keeps trying. */
    THRONG_GUARD_REFUSED,    /* The replica id of peer is too fast: status. */
    THRONG_ACQUIRED,         /* id has come from peer, and is now the node's entity. */
    THRONG_RELEASED,         /* id, which was the node's entity, has gone to peer. */
    THRONG_OWNER_CHANGED,    /* replica has passed from peer to its present owner. */
    THRONG_HAND_OVER_FAILED, /* A claim or gift of id, with peer, came to nothing: status. */
    THRONG_DETACHED,         /* The entity id no longer rides other, since the node has lost sight of that. */
    THRONG_FETCHED,          /* The blob name of id is data, unless status. */
    THRONG_EXPLAINED,        /* id, which peer owns, is or is not listed, and text says why. */
    THRONG_ANSWERED,         /* peer has answered request number to the service name with data, unless status. */
    THRONG_CHAT,             /* peer has said text in a scope: through the entity id, privately, or in the group place. */
    THRONG_DELIVERED,        /* Whisper number has reached peer. */
    THRONG_PRESENCE_CHANGED, /* peer is online, or not. */
    THRONG_GROUP_RECEIVED,   /* In the group place, peer has sent name with data. */
    THRONG_GROUP_MISSED,     /* In the group place, number of peer's messages will not come. */
    THRONG_ROOMS_LISTED,     /* rooms are the world's listed ones, unless status. */
    THRONG_ROOM_ENTERED,     /* The node is in the room place, with peer as its host and peers as its members. */
    THRONG_ROOM_CLOSED,      /* The node could not enter the room place, or is no longer in it: status. */
    THRONG_MEMBER_JOINED,    /* peer has entered the room place. */
    THRONG_MEMBER_LEFT,      /* peer has left the room place. */
    THRONG_MEMBER_DROPPED,   /* peer is out of the room place, since it stopped answering. */
    THRONG_HOST_CHANGED,     /* peer has taken over the room place. */
    THRONG_ROOM_RECEIVED     /* In the room place, peer has sent name with data and delivery, as a broadcast or not. */
} throng_event_type;

typedef enum throng_reason {
    THRONG_OUT_OF_RANGE = 1,
    THRONG_DESPAWNED,
    THRONG_OWNER_LOST, /* Its owner stopped answering. It appears again if that comes back. */
    THRONG_OWNER_LEFT,
    THRONG_OWNED /* It has become this node's own. THRONG_ACQUIRED follows. */
} throng_reason;

typedef enum throng_scope { THRONG_PROXIMITY = 1, THRONG_PRIVATE, THRONG_IN_GROUP } throng_scope;

/* Fields that a type does not set are zero, and its texts are empty and never NULL. Texts are other players' words, in
 * UTF-8, with U+FFFD for any zero in them. */
typedef struct throng_event {
    throng_event_type type;
    throng_status status;
    const char *error; /* The status in words. */
    throng_replica replica;
    throng_entity_id id; /* Also that of the replica, if there is one. */
    throng_entity_id other;
    throng_peer_id peer;
    throng_entity entity;
    const char *name;
    const char *text;
    const char *place; /* A group's name, or a room's id. */
    throng_value data; /* THRONG_RAW, for throng_decode. THRONG_NONE if an event or a message came with none. */
    double age;
    uint64_t number;
    const throng_peer_id *peers;
    size_t peer_count;
    const throng_room_info *rooms;
    size_t room_count;
    throng_reason reason;
    throng_scope scope;
    throng_delivery delivery;
    bool online;
    bool broadcast;
} throng_event;

/* Lends an array of what has happened since the last call, and brings the replicas up to date with it. */
throng_status throng_poll(throng_node node, const throng_event **events, size_t *count);

/* For a program with no frame loop: returns once throng_poll has something, or THRONG_INCOMPLETE after the timeout. */
throng_status throng_wait(throng_node node, double timeout);

/* ---- A virtual network, for a game's tests ----
 *
 * Its nodes open no sockets, and their time passes only in throng_network_advance. The same seed and the same calls give
 * the same run. */

typedef struct throng_network_config {
    uint64_t seed;
    double delay, jitter; /* A packet takes the delay one way, give or take the jitter. */
    double loss;          /* From 0 to 1. */
} throng_network_config;

/* One node's connection. Its delay, jitter and loss add to the network's. */
typedef struct throng_link_config {
    double delay, jitter, loss;
    int64_t upstream, downstream; /* Bytes a second. 0: what the node joined with. */
    throng_nat nat;               /* The router that it is behind. There is no THRONG_NAT_FIREWALL. 0: none. */
} throng_link_config;

/* throng_network_close also closes the network's nodes. */
throng_status throng_network_create(const throng_network_config *config, throng_network *network);
throng_status throng_network_close(throng_network network);

/* Returns at once, and the node connects as time advances. It needs no seeds: the first node of a world founds it. */
throng_status throng_network_join(throng_network network, const throng_config *config, throng_node *node);
throng_status throng_network_advance(throng_network network, double duration);

/* Stops a node with no goodbye: for good, or for a while as a laptop's sleep does. */
throng_status throng_network_crash(throng_network network, throng_node node);
throng_status throng_network_freeze(throng_network network, throng_node node, double duration);

/* Cuts some nodes off from all the rest, until throng_network_heal. */
throng_status throng_network_partition(throng_network network, const throng_node *side, size_t count);
throng_status throng_network_heal(throng_network network);

throng_status throng_network_set_loss(throng_network network, double loss);
throng_status throng_network_set_link(throng_network network, throng_node node, const throng_link_config *link);

/* ---- Finding leaks ---- */

typedef struct throng_usage {
    uint64_t handles;    /* That have not ended. */
    uint64_t blocks;     /* Of memory that is lent, or waits for throng_free. */
    uint64_t goroutines; /* Throng's own threads of work. */
    uint64_t heap;       /* The bytes that Throng holds besides. */
} throng_usage;

/* It collects Throng's garbage first, so it takes some milliseconds. */
throng_status throng_measure_usage(throng_usage *usage);

#ifdef __cplusplus
}
#endif

#endif
