using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Throng
{
    /// <summary>
    /// This program's place in a world. Each frame a game moves its entities, calls <see cref="Poll"/>, and draws
    /// <see cref="Replicas"/>. Any thread may make any call. One that fails throws <see cref="ThrongException"/>.
    /// Times are in seconds.
    /// </summary>
    public sealed partial class Node : IDisposable
    {
        /// <summary>How often a join looks whether it has been cancelled.</summary>
        const double CancelCheck = 0.05;

        /// <summary>Unity's editor unloads a game and keeps its native libraries, where a forgotten node would play on.</summary>
        static readonly HashSet<Node> Open = new HashSet<Node>();
        static readonly HashSet<ulong> Joining = new HashSet<ulong>();

        internal readonly ulong Handle;
        /// <summary>Held while what Throng lends is read, since a poll or a close on another thread would free that.</summary>
        internal readonly object Gate = new object();
        readonly Dictionary<EntityId, Entity> entities = new Dictionary<EntityId, Entity>();

        static Node()
        {
            AppDomain.CurrentDomain.DomainUnload += CloseAll;
            AppDomain.CurrentDomain.ProcessExit += CloseAll;
        }

        internal unsafe Node(ulong handle)
        {
            Handle = handle;
            NativeNodeInfo info;
            Native.Check(Native.throng_describe_node(handle, &info));
            Id = info.Id;
            lock (Open) Open.Add(this);
        }

        public PeerId Id { get; }

        /// <summary>The node's own clock, which starts at 0 and never jumps.</summary>
        public unsafe double Now
        {
            get
            {
                double time;
                Native.Check(Native.throng_now(Handle, &time));
                return time;
            }
        }

        /// <summary>The time since the world was founded, which all its peers agree on to within some milliseconds.</summary>
        public unsafe double WorldTime
        {
            get
            {
                double time;
                Native.Check(Native.throng_world_time(Handle, &time));
                return time;
            }
        }

        /// <summary>Enters a world, or with no seeds starts one. It returns once a peer has let the node in, or throws within 10 s.</summary>
        public static Node Join(Config config) => Finish(Start(config), CancellationToken.None);

        /// <summary>The same for a game that keeps drawing.</summary>
        public static async Task<Node> JoinAsync(Config config, CancellationToken cancellation = default(CancellationToken))
        {
            ulong joining = Start(config);
            return await Task.Run(() => Finish(joining, cancellation), CancellationToken.None).ConfigureAwait(false);
        }

        static unsafe ulong Start(Config config)
        {
            var native = (config ?? throw new ArgumentNullException(nameof(config))).ToNative();
            ulong joining;
            Native.Check(Native.throng_join_start(&native, &joining));
            lock (Open) Joining.Add(joining);
            return joining;
        }

        static unsafe Node Finish(ulong joining, CancellationToken cancellation)
        {
            while (!cancellation.IsCancellationRequested)
            {
                ulong node;
                var status = Native.throng_join_finish(joining, CancelCheck, &node);
                if (status == Status.Incomplete) continue;
                lock (Open) Joining.Remove(joining);
                Native.Check(status);
                return new Node(node);
            }
            lock (Open) Joining.Remove(joining);
            Native.Check(Native.throng_join_cancel(joining));
            throw new OperationCanceledException(cancellation);
        }

        /// <summary>Leaves the world within 2 s, or 14 s while gifts are under way. It may be called again.</summary>
        public void Dispose()
        {
            lock (Open) Open.Remove(this);
            lock (Gate) Native.throng_close(Handle);
        }

        static void CloseAll(object sender, EventArgs args)
        {
            List<Node> open;
            lock (Open)
            {
                open = new List<Node>(Open);
                foreach (ulong joining in Joining) Native.throng_join_cancel(joining);
            }
            foreach (var node in open) node.Dispose();
        }

        public unsafe NodeInfo Describe()
        {
            NativeNodeInfo info;
            Native.Check(Native.throng_describe_node(Handle, &info));
            return new NodeInfo(&info);
        }

        /// <summary>It is false unless the node has a link to the peer.</summary>
        public unsafe bool TryDescribePeer(PeerId peer, out PeerInfo info)
        {
            NativePeerInfo native;
            bool found = Native.Found(Native.throng_describe_peer(Handle, &peer, &native));
            info = new PeerInfo(&native);
            return found;
        }

        /// <summary>Replaces the node's ticket with a later one.</summary>
        public unsafe void RenewTicket(string ticket) => Native.Check(Native.throng_renew_ticket(Handle, Scratch.Begin().Text(ticket)));

        /// <summary>Makes an entity that this node owns.</summary>
        public unsafe Entity Spawn(EntityConfig config)
        {
            var native = (config ?? throw new ArgumentNullException(nameof(config))).ToNative();
            ulong entity;
            lock (Gate)
            {
                Native.Check(Native.throng_spawn(Handle, &native, &entity));
                NativeReplica state;
                Native.Check(Native.throng_describe_entity(entity, &state));
                return entities[state.Id] = new Entity(this, entity, state.Id);
            }
        }

        /// <summary>The node's own, as of the last poll. Read it on the thread that spawns and polls.</summary>
        public Dictionary<EntityId, Entity>.ValueCollection Entities => entities.Values;

        public bool TryGetEntity(EntityId id, out Entity entity)
        {
            lock (Gate) return entities.TryGetValue(id, out entity);
        }

        internal bool Despawn(Entity entity)
        {
            lock (Gate)
            {
                return Native.Done(Native.throng_despawn(entity.Handle)) && entities.Remove(entity.Id);
            }
        }
    }
}
