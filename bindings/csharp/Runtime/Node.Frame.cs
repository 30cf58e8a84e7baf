using System;

namespace Throng
{
    // What a game reads in each frame. The arrays behind it are used again, and grow only when they must.
    public sealed unsafe partial class Node
    {
        readonly ReplicaList present = new ReplicaList(), past = new ReplicaList();
        internal readonly ReplicaList Seen = new ReplicaList();
        WorldEvent[] events = new WorldEvent[64];
        byte[] data = new byte[4096];

        /// <summary>Returns what has happened since the last call, and brings the replicas up to date. The next call writes over it.</summary>
        public ReadOnlySpan<WorldEvent> Poll()
        {
            lock (Gate)
            {
                NativeEvent* first;
                UIntPtr size;
                Native.Check(Native.throng_poll(Handle, &first, &size));
                int count = (int)size, used = 0;
                if (count > events.Length) events = new WorldEvent[2 * count];
                for (int i = 0; i < count; i++) events[i] = new WorldEvent(first + i, DataOf(first + i, ref used), EntityOf(first + i));
                return new ReadOnlySpan<WorldEvent>(events, 0, count);
            }
        }

        Value DataOf(NativeEvent* e, ref int used)
        {
            if (e->Data.Kind == ValueKind.None || e->Type == WorldEventType.Fetched) return Value.Of(&e->Data);
            int size = (int)e->Data.Size;
            if (used + size > data.Length) data = new byte[2 * (used + size)];
            new ReadOnlySpan<byte>(*(byte**)&e->Data.As, size).CopyTo(new Span<byte>(data, used, size));
            used += size;
            return Value.Raw(new ArraySegment<byte>(data, used - size, size));
        }

        Entity EntityOf(NativeEvent* e)
        {
            Entity entity = null;
            if (e->Type == WorldEventType.Acquired) entities[e->Id] = entity = new Entity(this, e->Entity, e->Id);
            if (e->Type == WorldEventType.Released) entities.Remove(e->Id, out entity);
            return entity;
        }

        /// <summary>For a program with no frame loop: true once <see cref="Poll"/> has something, and false after the timeout.</summary>
        public bool Wait(double timeout)
        {
            var status = Native.throng_wait(Handle, timeout);
            if (status != Status.Incomplete) Native.Check(status);
            return status == Status.Ok;
        }

        /// <summary>The remote entities that the node's own can see, as they should be drawn now. The next call writes over them.</summary>
        public ReadOnlySpan<Replica> Replicas()
        {
            lock (Gate) return present.Fill((node, time, first, capacity, count) => Native.throng_replicas(node, first, capacity, count), Handle, 0);
        }

        /// <summary>The same for a time up to 2 s before <see cref="Now"/>, with the node's own and those that have vanished since.</summary>
        public ReadOnlySpan<Replica> ReplicasAt(double time)
        {
            lock (Gate) return past.Fill((node, at, first, capacity, count) => Native.throng_replicas_at(node, at, first, capacity, count), Handle, time);
        }

        public bool TryGetReplica(EntityId id, out Replica replica)
        {
            NativeReplica native;
            lock (Gate) return Give(Native.throng_find_replica(Handle, &id, &native), &native, out replica);
        }

        public bool TryGetReplicaAt(EntityId id, double time, out Replica replica)
        {
            NativeReplica native;
            lock (Gate) return Give(Native.throng_find_replica_at(Handle, &id, time, &native), &native, out replica);
        }

        static bool Give(Status status, NativeReplica* native, out Replica replica)
        {
            bool found = Native.Found(status);
            replica = found ? new Replica(*native) : default(Replica);
            return found;
        }
    }

    sealed unsafe class ReplicaList
    {
        internal delegate Status Filler(ulong handle, double time, NativeReplica* first, UIntPtr capacity, UIntPtr* count);

        Replica[] replicas = new Replica[64];

        internal ReadOnlySpan<Replica> Fill(Filler fill, ulong handle, double time)
        {
            while (true)
            {
                fixed (Replica* first = replicas)
                {
                    UIntPtr count;
                    var status = fill(handle, time, (NativeReplica*)first, (UIntPtr)replicas.Length, &count);
                    if (status != Status.Incomplete)
                    {
                        Native.Check(status);
                        Labels.Swap((NativeReplica*)first, (int)count);
                        return new ReadOnlySpan<Replica>(replicas, 0, (int)count);
                    }
                }
                replicas = new Replica[2 * replicas.Length];
            }
        }
    }
}
