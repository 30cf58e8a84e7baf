using System;

namespace Throng
{
    /// <summary>
    /// An entity that this node owns, and alone can change. It ends with Despawn, or with the event Released. A change returns
    /// false, and does nothing, if another peer has just taken the entity or too much is already on its way.
    /// </summary>
    public sealed unsafe class Entity
    {
        internal readonly ulong Handle;
        readonly Node node;

        internal Entity(Node node, ulong handle, EntityId id)
        {
            this.node = node;
            Handle = handle;
            Id = id;
        }

        public EntityId Id { get; }

        /// <summary>Its own present state.</summary>
        public Replica State
        {
            get
            {
                NativeReplica native;
                lock (node.Gate)
                {
                    Native.Check(Native.throng_describe_entity(Handle, &native));
                    return new Replica(native);
                }
            }
        }

        /// <summary>Its view has become whole since it was spawned or teleported: the moment to end a loading screen.</summary>
        public bool IsReady
        {
            get
            {
                byte ready;
                Native.Check(Native.throng_ready(Handle, &ready));
                return ready != 0;
            }
        }

        /// <summary>It is an operator's persistent entity, which goes back there when it is despawned.</summary>
        public bool IsBorrowed
        {
            get
            {
                byte borrowed;
                Native.Check(Native.throng_borrowed(Handle, &borrowed));
                return borrowed != 0;
            }
        }

        /// <summary>What is within its interest, the node's other entities too. The next call on any of the node's writes over it.</summary>
        public ReadOnlySpan<Replica> Sees()
        {
            lock (node.Gate) return node.Seen.Fill((entity, time, first, capacity, count) => Native.throng_sees(entity, first, capacity, count), Handle, 0);
        }

        /// <summary>Call it every frame: Throng decides what to send. A velocity that is given holds until the next move.</summary>
        public bool Move(EntityPose pose) => Native.Done(Native.throng_move(Handle, &pose));

        /// <summary>The same for a pose that held at a time on the clock of <see cref="Node.Now"/>, as at a fixed step.</summary>
        public bool MoveAt(EntityPose pose, double time) => Native.Done(Native.throng_move_at(Handle, &pose, time));

        /// <summary>Puts it elsewhere, in the same scene or another. Its replicas show no path between.</summary>
        public bool Teleport(string scene, EntityPose pose) => Native.Done(Native.throng_teleport(Handle, Scratch.Begin().Text(scene), &pose));

        /// <summary>Attaches it to another entity, at a pose in that one's own axes. It cannot be moved until it is detached.</summary>
        public bool Attach(EntityId parent, EntityPose local) => Native.Done(Native.throng_attach(Handle, &parent, &local));

        public bool Detach() => Native.Done(Native.throng_detach(Handle));

        public bool SetInterest(double radius) => Native.Done(Native.throng_set_interest(Handle, radius));

        public bool SetWeight(double weight) => Native.Done(Native.throng_set_weight(Handle, weight));

        public bool SetClaimable(bool claimable) => Native.Done(Native.throng_set_claimable(Handle, Native.Bool(claimable)));

        /// <summary>Changes a property: reliable state, of which the latest value wins. <see cref="Value.None"/> deletes it.</summary>
        public bool Set(string name, Value value)
        {
            var s = Scratch.Begin();
            return Native.Done(Native.throng_set(Handle, s.Text(name), s.Value(value)));
        }

        /// <summary>The same for a property that only some peers are sent, at most 64.</summary>
        public bool SetFor(ReadOnlySpan<PeerId> peers, string name, Value value)
        {
            var s = Scratch.Begin();
            return Native.Done(Native.throng_set_for(Handle, s.Peers(peers), (UIntPtr)peers.Length, s.Text(name), s.Value(value)));
        }

        /// <summary>Gives it up to 16 MiB, such as an avatar, which go only to the peers that call <see cref="Node.Fetch"/>.</summary>
        public bool SetBlob(string name, byte[] bytes)
        {
            fixed (byte* start = bytes ?? throw new ArgumentNullException(nameof(bytes)))
            {
                return Native.Done(Native.throng_set_blob(Handle, Scratch.Begin().Text(name), start, (UIntPtr)bytes.Length));
            }
        }

        /// <summary>Sends an event to all the peers that list the entity.</summary>
        public bool Emit(string name, Value data = default(Value), Delivery delivery = Delivery.Reliable)
        {
            var s = Scratch.Begin();
            return Native.Done(Native.throng_emit(Handle, s.Text(name), s.Value(data), delivery));
        }

        /// <summary>The same for those of them that are within a radius.</summary>
        public bool EmitWithin(double radius, string name, Value data = default(Value), Delivery delivery = Delivery.Reliable)
        {
            var s = Scratch.Begin();
            return Native.Done(Native.throng_emit_within(Handle, radius, s.Text(name), s.Value(data), delivery));
        }

        /// <summary>Sends a line of chat to the peers that list the entity.</summary>
        public bool Say(string text) => Native.Done(Native.throng_say(Handle, Scratch.Begin().Text(text)));

        /// <summary>Hands it to a peer that accepts gifts, and ends in Released or HandOverFailed.</summary>
        public bool Give(PeerId to) => Native.Done(Native.throng_give(Handle, &to));

        public bool Despawn() => node.Despawn(this);
    }
}
