using System;

namespace Throng
{
    /// <summary>An entity that this node owns, and alone can change. It ends with Despawn, or with the event Released.</summary>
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
        public void Move(EntityPose pose) => Native.Check(Native.throng_move(Handle, &pose));

        /// <summary>The same for a pose that held at a time on the clock of <see cref="Node.Now"/>, as at a fixed step.</summary>
        public void MoveAt(EntityPose pose, double time) => Native.Check(Native.throng_move_at(Handle, &pose, time));

        /// <summary>Puts it elsewhere, in the same scene or another. Its replicas show no path between.</summary>
        public void Teleport(string scene, EntityPose pose) => Native.Check(Native.throng_teleport(Handle, Scratch.Begin().Text(scene), &pose));

        /// <summary>Seats it on another entity, at a pose in that one's own axes. It cannot be moved until it is detached.</summary>
        public void Attach(EntityId parent, EntityPose local) => Native.Check(Native.throng_attach(Handle, &parent, &local));

        public void Detach() => Native.Check(Native.throng_detach(Handle));

        public void SetInterest(double radius) => Native.Check(Native.throng_set_interest(Handle, radius));

        public void SetWeight(double weight) => Native.Check(Native.throng_set_weight(Handle, weight));

        public void SetClaimable(bool claimable) => Native.Check(Native.throng_set_claimable(Handle, Native.Bool(claimable)));

        /// <summary>Changes a property: reliable state, of which the latest value wins. <see cref="Value.None"/> deletes it.</summary>
        public void Set(string name, Value value)
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_set(Handle, s.Text(name), s.Value(value)));
        }

        /// <summary>The same for a property that only some peers are sent, at most 64.</summary>
        public void SetFor(ReadOnlySpan<PeerId> peers, string name, Value value)
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_set_for(Handle, s.Peers(peers), (UIntPtr)peers.Length, s.Text(name), s.Value(value)));
        }

        /// <summary>Gives it up to 16 MiB, such as an avatar, which go only to the peers that call <see cref="Node.Fetch"/>.</summary>
        public void SetBlob(string name, byte[] bytes)
        {
            fixed (byte* start = bytes ?? throw new ArgumentNullException(nameof(bytes)))
            {
                Native.Check(Native.throng_set_blob(Handle, Scratch.Begin().Text(name), start, (UIntPtr)bytes.Length));
            }
        }

        /// <summary>Sends an event to all the peers that list the entity.</summary>
        public void Emit(string name, Value data = default(Value), Delivery delivery = Delivery.Reliable)
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_emit(Handle, s.Text(name), s.Value(data), delivery));
        }

        /// <summary>The same for those of them that are within a radius.</summary>
        public void EmitWithin(double radius, string name, Value data = default(Value), Delivery delivery = Delivery.Reliable)
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_emit_within(Handle, radius, s.Text(name), s.Value(data), delivery));
        }

        /// <summary>Sends a line of chat to the peers that list the entity.</summary>
        public void Say(string text) => Native.Check(Native.throng_say(Handle, Scratch.Begin().Text(text)));

        /// <summary>Hands it to a peer that accepts gifts, and ends in Released or HandOverFailed.</summary>
        public void Give(PeerId to) => Native.Check(Native.throng_give(Handle, &to));

        public void Despawn() => node.Despawn(this);
    }
}
