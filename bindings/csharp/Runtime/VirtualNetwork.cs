using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>The path between any two nodes. A packet takes Delay seconds one way, give or take Jitter.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct NetworkConfig
    {
        public ulong Seed;
        public double Delay, Jitter, Loss;
    }

    /// <summary>One node's connection. Its delay, jitter and loss add to the network's, and its rates are bytes a second.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct LinkConfig
    {
        public double Delay, Jitter, Loss;
        public long Upstream, Downstream;
        public Nat Nat;
    }

    /// <summary>
    /// A network for a game's tests. Its nodes open no sockets, and their time passes only in <see cref="Advance"/>. The same
    /// seed and the same calls give the same run. Dispose closes its nodes too.
    /// </summary>
    public sealed unsafe class VirtualNetwork : IDisposable
    {
        readonly ulong handle;
        readonly List<Node> nodes = new List<Node>();

        public VirtualNetwork(NetworkConfig config = default(NetworkConfig))
        {
            Native.CheckLibrary();
            ulong made;
            Native.Check(Native.throng_network_create(&config, &made));
            handle = made;
        }

        /// <summary>Returns at once, and the node connects as time advances. It needs no seeds: the first of a world founds it.</summary>
        public Node Join(Config config)
        {
            var native = (config ?? throw new ArgumentNullException(nameof(config))).ToNative();
            ulong joined;
            Native.Check(Native.throng_network_join(handle, &native, &joined));
            var node = new Node(joined);
            lock (nodes) nodes.Add(node);
            return node;
        }

        public void Advance(double seconds) => Native.Check(Native.throng_network_advance(handle, seconds));

        /// <summary>Stops a node for good, with no goodbye.</summary>
        public void Crash(Node node) => Native.Check(Native.throng_network_crash(handle, HandleOf(node)));

        /// <summary>Stops a node for a while, as a laptop's sleep does.</summary>
        public void Freeze(Node node, double seconds) => Native.Check(Native.throng_network_freeze(handle, HandleOf(node), seconds));

        /// <summary>Cuts some nodes off from all the rest, until <see cref="Heal"/>.</summary>
        public void Partition(params Node[] side)
        {
            fixed (ulong* handles = Array.ConvertAll(side, HandleOf)) Native.Check(Native.throng_network_partition(handle, handles, (UIntPtr)side.Length));
        }

        public void Heal() => Native.Check(Native.throng_network_heal(handle));

        public void SetLoss(double loss) => Native.Check(Native.throng_network_set_loss(handle, loss));

        public void SetLink(Node node, LinkConfig link) => Native.Check(Native.throng_network_set_link(handle, HandleOf(node), &link));

        public void Dispose()
        {
            lock (nodes) nodes.ForEach(node => node.Dispose());
            Native.throng_network_close(handle);
        }

        static ulong HandleOf(Node node) => (node ?? throw new ArgumentNullException(nameof(node))).Handle;
    }
}
