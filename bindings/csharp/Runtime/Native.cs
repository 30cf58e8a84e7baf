using System;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>The calls of throng.h. A handle is a ulong and a bool is a byte, so that nothing needs marshalling.</summary>
    static unsafe class Native
    {
        internal const int IdTextSize = 96;
        const int Abi = 1;
        const string Library = "throng";

        internal static void Check(Status status)
        {
            if (status != Status.Ok) throw new ThrongException(status, Texts.Read(throng_error()));
        }

        /// <summary>Check for a question, to which no is an answer.</summary>
        internal static bool Found(Status status)
        {
            if (status == Status.NotFound || status == Status.WrongType) return false;
            Check(status);
            return true;
        }

        /// <summary>Check for a change that other peers can get in the way of. A throw would keep a game's frame from its poll.</summary>
        internal static bool Done(Status status)
        {
            if (status == Status.NotOwner || status == Status.Busy) return false;
            Check(status);
            return true;
        }

        internal static byte Bool(bool value) => value ? (byte)1 : (byte)0;

        internal static void CheckLibrary()
        {
            if (throng_abi() != Abi) throw new ThrongException(Status.Version, "the native library is from another release of Throng");
        }

        [DllImport(Library)] static extern byte* throng_error();
        [DllImport(Library)] static extern int throng_abi();
        [DllImport(Library)] internal static extern void throng_free(NativeValue* value);
        [DllImport(Library)] internal static extern Status throng_format_peer(PeerId* id, byte* text);
        [DllImport(Library)] internal static extern Status throng_parse_peer(byte* text, PeerId* id);
        [DllImport(Library)] internal static extern Status throng_format_entity(EntityId* id, byte* text);
        [DllImport(Library)] internal static extern Status throng_parse_entity(byte* text, EntityId* id);
        [DllImport(Library)] internal static extern Status throng_encode(NativeValue value, NativeValue* raw);
        [DllImport(Library)] internal static extern Status throng_decode(NativeValue raw, ValueKind type, NativeValue* value);
        [DllImport(Library)] internal static extern Status throng_join_start(NativeConfig* config, ulong* joining);
        [DllImport(Library)] internal static extern Status throng_join_finish(ulong joining, double timeout, ulong* node);
        [DllImport(Library)] internal static extern Status throng_join_cancel(ulong joining);
        [DllImport(Library)] internal static extern Status throng_close(ulong node);
        [DllImport(Library)] internal static extern Status throng_key_file_id(byte* keyFile, PeerId* id);
        [DllImport(Library)] internal static extern Status throng_renew_ticket(ulong node, byte* ticket);
        [DllImport(Library)] internal static extern Status throng_describe_node(ulong node, NativeNodeInfo* info);
        [DllImport(Library)] internal static extern Status throng_describe_peer(ulong node, PeerId* peer, NativePeerInfo* info);
        [DllImport(Library)] internal static extern Status throng_now(ulong node, double* time);
        [DllImport(Library)] internal static extern Status throng_world_time(ulong node, double* time);
        [DllImport(Library)] internal static extern Status throng_replicas(ulong node, NativeReplica* replicas, UIntPtr capacity, UIntPtr* count);
        [DllImport(Library)] internal static extern Status throng_replicas_at(ulong node, double time, NativeReplica* replicas, UIntPtr capacity, UIntPtr* count);
        [DllImport(Library)] internal static extern Status throng_find_replica(ulong node, EntityId* id, NativeReplica* replica);
        [DllImport(Library)] internal static extern Status throng_find_replica_at(ulong node, EntityId* id, double time, NativeReplica* replica);
        [DllImport(Library)] internal static extern Status throng_get(NativeReplica* replica, byte* name, ValueKind type, NativeValue* value);
        [DllImport(Library)] internal static extern Status throng_properties(NativeReplica* replica, NativeValue* map);
        [DllImport(Library)] internal static extern Status throng_parent(NativeReplica* replica, EntityId* parent);
        [DllImport(Library)] internal static extern Status throng_blob_size(NativeReplica* replica, byte* name, UIntPtr* size);
        [DllImport(Library)] internal static extern Status throng_fetch(ulong node, EntityId* id, byte* name);
        [DllImport(Library)] internal static extern Status throng_explain(ulong node, EntityId* id);
        [DllImport(Library)] internal static extern Status throng_spawn(ulong node, NativeEntityConfig* config, ulong* entity);
        [DllImport(Library)] internal static extern Status throng_despawn(ulong entity);
        [DllImport(Library)] internal static extern Status throng_describe_entity(ulong entity, NativeReplica* state);
        [DllImport(Library)] internal static extern Status throng_ready(ulong entity, byte* ready);
        [DllImport(Library)] internal static extern Status throng_sees(ulong entity, NativeReplica* replicas, UIntPtr capacity, UIntPtr* count);
        [DllImport(Library)] internal static extern Status throng_move(ulong entity, EntityPose* pose);
        [DllImport(Library)] internal static extern Status throng_move_at(ulong entity, EntityPose* pose, double time);
        [DllImport(Library)] internal static extern Status throng_teleport(ulong entity, byte* scene, EntityPose* pose);
        [DllImport(Library)] internal static extern Status throng_attach(ulong entity, EntityId* parent, EntityPose* local);
        [DllImport(Library)] internal static extern Status throng_detach(ulong entity);
        [DllImport(Library)] internal static extern Status throng_set_interest(ulong entity, double radius);
        [DllImport(Library)] internal static extern Status throng_set_weight(ulong entity, double weight);
        [DllImport(Library)] internal static extern Status throng_set(ulong entity, byte* name, NativeValue value);
        [DllImport(Library)] internal static extern Status throng_set_for(ulong entity, PeerId* peers, UIntPtr count, byte* name, NativeValue value);
        [DllImport(Library)] internal static extern Status throng_set_blob(ulong entity, byte* name, void* bytes, UIntPtr size);
        [DllImport(Library)] internal static extern Status throng_emit(ulong entity, byte* name, NativeValue data, Delivery delivery);
        [DllImport(Library)] internal static extern Status throng_emit_within(ulong entity, double radius, byte* name, NativeValue data, Delivery delivery);
        [DllImport(Library)] internal static extern Status throng_send(ulong node, PeerId* to, byte* name, NativeValue data, Delivery delivery);
        [DllImport(Library)] internal static extern Status throng_send_entity(ulong node, EntityId* to, byte* name, NativeValue data, Delivery delivery);
        [DllImport(Library)] internal static extern Status throng_request(ulong node, byte* service, NativeValue data, byte* key, PeerId* operatorId, ulong* number);
        [DllImport(Library)] internal static extern Status throng_claim(ulong node, EntityId* id, EntityPose* pose);
        [DllImport(Library)] internal static extern Status throng_give(ulong entity, PeerId* to);
        [DllImport(Library)] internal static extern Status throng_set_claimable(ulong entity, byte claimable);
        [DllImport(Library)] internal static extern Status throng_borrowed(ulong entity, byte* borrowed);
        [DllImport(Library)] internal static extern Status throng_say(ulong entity, byte* text);
        [DllImport(Library)] internal static extern Status throng_whisper(ulong node, PeerId* to, byte* text, ulong* number);
        [DllImport(Library)] internal static extern Status throng_watch_presence(ulong node, PeerId* peer, byte watch);
        [DllImport(Library)] internal static extern Status throng_block(ulong node, PeerId* peer, byte block);
        [DllImport(Library)] internal static extern Status throng_join_group(ulong node, byte* name, void* secret, UIntPtr secretSize, ulong* group);
        [DllImport(Library)] internal static extern Status throng_group_say(ulong group, byte* text);
        [DllImport(Library)] internal static extern Status throng_group_send(ulong group, byte* name, NativeValue data);
        [DllImport(Library)] internal static extern Status throng_leave_group(ulong group);
        [DllImport(Library)] internal static extern Status throng_create_room(ulong node, byte* name, int capacity, byte unlisted, ulong* room);
        [DllImport(Library)] internal static extern Status throng_join_room(ulong node, byte* id, ulong* room);
        [DllImport(Library)] internal static extern Status throng_leave_room(ulong room);
        [DllImport(Library)] internal static extern Status throng_list_rooms(ulong node);
        [DllImport(Library)] internal static extern Status throng_describe_room(ulong room, NativeRoomInfo* info);
        [DllImport(Library)] internal static extern Status throng_room_members(ulong room, PeerId* members, UIntPtr capacity, UIntPtr* count);
        [DllImport(Library)] internal static extern Status throng_room_round_trip(ulong room, PeerId* a, PeerId* b, double* time);
        [DllImport(Library)] internal static extern Status throng_room_broadcast(ulong room, byte* name, NativeValue data, Delivery delivery);
        [DllImport(Library)] internal static extern Status throng_room_send(ulong room, PeerId* to, byte* name, NativeValue data, Delivery delivery);
        [DllImport(Library)] internal static extern Status throng_poll(ulong node, NativeEvent** events, UIntPtr* count);
        [DllImport(Library)] internal static extern Status throng_wait(ulong node, double timeout);
        [DllImport(Library)] internal static extern Status throng_network_create(NetworkConfig* config, ulong* network);
        [DllImport(Library)] internal static extern Status throng_network_close(ulong network);
        [DllImport(Library)] internal static extern Status throng_network_join(ulong network, NativeConfig* config, ulong* node);
        [DllImport(Library)] internal static extern Status throng_network_advance(ulong network, double duration);
        [DllImport(Library)] internal static extern Status throng_network_crash(ulong network, ulong node);
        [DllImport(Library)] internal static extern Status throng_network_freeze(ulong network, ulong node, double duration);
        [DllImport(Library)] internal static extern Status throng_network_partition(ulong network, ulong* side, UIntPtr count);
        [DllImport(Library)] internal static extern Status throng_network_heal(ulong network);
        [DllImport(Library)] internal static extern Status throng_network_set_loss(ulong network, double loss);
        [DllImport(Library)] internal static extern Status throng_network_set_link(ulong network, ulong node, LinkConfig* link);
        [DllImport(Library)] internal static extern Status throng_measure_usage(Usage* usage);
    }
}
