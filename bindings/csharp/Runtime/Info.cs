using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>What stands between a node and the rest of its world.</summary>
    public enum Nat { Unknown, None, Firewall, FullCone, PortRestricted, Symmetric, NoUdp }

    /// <summary>What a node has found out and counted.</summary>
    public readonly unsafe struct NodeInfo
    {
        readonly NativeNodeInfo info;

        internal NodeInfo(NativeNodeInfo* native)
        {
            info = *native;
            Address = Texts.Read(native->Address);
        }

        /// <summary>What another node puts in its seeds. Behind a router, it works only on the LAN.</summary>
        public string Address { get; }
        public double CellSize => info.CellSize;
        public long BytesSent => info.BytesSent;
        public long BytesReceived => info.BytesReceived;
        /// <summary>The bytes a second that the node lets itself send now.</summary>
        public long Rate => info.Rate;
        public int Links => info.Links;
        /// <summary>The links that lead to a peer with an entity nearby.</summary>
        public int Neighbours => info.Neighbours;
        /// <summary>The peers that are said to be near, and do not answer.</summary>
        public int Unreachable => info.Unreachable;
        public Nat Nat => info.Nat;
    }

    /// <summary>A peer that the node has a link to.</summary>
    public readonly unsafe struct PeerInfo
    {
        internal PeerInfo(NativePeerInfo* native)
        {
            Version = Texts.Read(native->Version);
            Name = Texts.Read(native->Name);
            Role = Texts.Read(native->Role);
            RoundTrip = native->RoundTrip;
            Loss = native->Loss;
            Direct = native->Direct != 0;
        }

        public string Version { get; }
        /// <summary>From its ticket, in a closed world, as is the role.</summary>
        public string Name { get; }
        public string Role { get; }
        /// <summary>In seconds.</summary>
        public double RoundTrip { get; }
        /// <summary>From 0 to 1.</summary>
        public double Loss { get; }
        /// <summary>Through no relay or tunnel.</summary>
        public bool Direct { get; }
    }

    public readonly unsafe struct RoomInfo
    {
        internal RoomInfo(NativeRoomInfo* native)
        {
            Id = Texts.Read(native->Id);
            Name = Texts.Read(native->Name);
            Host = *(PeerId*)native->Host;
            Members = native->Members;
            Capacity = native->Capacity;
        }

        /// <summary>Whoever knows it can join.</summary>
        public string Id { get; }
        public string Name { get; }
        public PeerId Host { get; }
        public int Members { get; }
        public int Capacity { get; }
    }

    /// <summary>What the native library holds, for finding leaks.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Usage
    {
        /// <summary>Nodes, entities, rooms, groups and networks that have not ended.</summary>
        public long Handles;
        public long Blocks, Goroutines, HeapBytes;

        /// <summary>It takes some milliseconds.</summary>
        public static unsafe Usage Measure()
        {
            Usage usage;
            Native.Check(Native.throng_measure_usage(&usage));
            return usage;
        }
    }
}
