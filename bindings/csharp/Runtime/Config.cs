using System.Collections.Generic;

namespace Throng
{
    /// <summary>Which world to join, and how. Times are in seconds, and what is left at zero has its default.</summary>
    public sealed unsafe class Config
    {
        /// <summary>As <see cref="Upstream"/>, it sets no ceiling.</summary>
        public const long Unlimited = -1;

        public Config(string world) { World = world; }

        /// <summary>Peers of different worlds never meet.</summary>
        public string World { get; set; }
        /// <summary>The game's own. A peer with another is refused, unless each lists the other's as compatible.</summary>
        public string Version { get; set; }
        /// <summary>"1.*" stands for all that start with "1.".</summary>
        public List<string> CompatibleVersions { get; } = new List<string>();
        /// <summary>Peers to join through, each a host:port or the URL of a peer list. None: start the world.</summary>
        public List<string> Seeds { get; } = new List<string>();
        /// <summary>A host:port. Null: every interface, a free port.</summary>
        public string Listen { get; set; }
        /// <summary>Keeps the node's identity, and is made if it is missing. Null: a fresh identity.</summary>
        public string KeyFile { get; set; }
        /// <summary>Remembers peers, so that the node gets in next time even if every seed is down.</summary>
        public string PeerFile { get; set; }
        /// <summary>Keeps operators' static entities until the next start, so that only what has changed is fetched.</summary>
        public string CacheFile { get; set; }
        /// <summary>The public key of a closed world's authority.</summary>
        public string Authority { get; set; }
        /// <summary>That authority's word that this node may join.</summary>
        public string Ticket { get; set; }
        /// <summary>Where a node of a closed world keeps the bans.</summary>
        public string BanFile { get; set; }
        /// <summary>The peers that may answer requests. In a closed world, none means any of its operators.</summary>
        public List<PeerId> Operators { get; } = new List<PeerId>();
        /// <summary>The largest interest, and best about four times the usual one. The founder sets it (0: 1,000).</summary>
        public double CellSize { get; set; }
        /// <summary>The most bytes to send in a second. 0: 125,000.</summary>
        public long Upstream { get; set; }
        /// <summary>What peers are asked to keep within together. 0: 1,250,000.</summary>
        public long Downstream { get; set; }
        /// <summary>Replicas that go faster stand still, with GuardRefused. 0: no limit.</summary>
        public double SpeedLimit { get; set; }
        /// <summary>Added to each packet that the node sends, to try a game on a poor connection.</summary>
        public double LagDelay { get; set; }
        public double LagJitter { get; set; }
        /// <summary>From 0 to under 1.</summary>
        public double LagLoss { get; set; }
        /// <summary>Do no work for others, as on a metered connection.</summary>
        public bool DeclineServing { get; set; }
        /// <summary>Let other peers hand this node entities with <see cref="Entity.Give"/>.</summary>
        public bool AcceptGifts { get; set; }
        /// <summary>Send everything through a seed, so that no other peer learns this node's address.</summary>
        public bool RelayOnly { get; set; }
        /// <summary>Ask the router to forward the node's port.</summary>
        public bool PortMapping { get; set; }
        /// <summary>Find peers on the local network. With no seeds, start the world only if there are none.</summary>
        public bool Lan { get; set; }
        /// <summary>Write what the node does to standard error.</summary>
        public bool Log { get; set; }

        /// <summary>The id of a node with this key file, which a login service needs to issue a ticket. It makes a missing file.</summary>
        public static PeerId IdOfKeyFile(string path)
        {
            PeerId id;
            Native.Check(Native.throng_key_file_id(Scratch.Begin().Text(path), &id));
            return id;
        }

        internal NativeConfig ToNative()
        {
            Native.CheckLibrary();
            var s = Scratch.Begin();
            return new NativeConfig
            {
                World = s.Text(World), Version = s.Text(Version), Listen = s.Text(Listen), KeyFile = s.Text(KeyFile), PeerFile = s.Text(PeerFile),
                CacheFile = s.Text(CacheFile),
                CompatibleVersions = s.TextList(CompatibleVersions), CompatibleVersionCount = CompatibleVersions.Count,
                Seeds = s.TextList(Seeds), SeedCount = Seeds.Count, Operators = s.Peers(Operators.ToArray()), OperatorCount = Operators.Count,
                Authority = s.Text(Authority), Ticket = s.Text(Ticket), BanFile = s.Text(BanFile),
                CellSize = CellSize, Upstream = Upstream, Downstream = Downstream, SpeedLimit = SpeedLimit,
                LagDelay = LagDelay, LagJitter = LagJitter, LagLoss = LagLoss,
                DeclineServing = Native.Bool(DeclineServing), AcceptGifts = Native.Bool(AcceptGifts), RelayOnly = Native.Bool(RelayOnly),
                PortMapping = Native.Bool(PortMapping), Lan = Native.Bool(Lan), Log = Native.Bool(Log),
            };
        }
    }

    /// <summary>Describes a new entity. Distances are in the game's own units.</summary>
    public sealed unsafe class EntityConfig
    {
        /// <summary>Entities see only their own scene.</summary>
        public string Scene { get; set; }
        /// <summary>Tells other peers what to make of it.</summary>
        public string Kind { get; set; }
        public EntityPose Pose { get; set; }
        /// <summary>Of its body, which can be seen from that much further. At most the cell size.</summary>
        public double Radius { get; set; }
        /// <summary>How far it sees. 0: nothing. At most the cell size.</summary>
        public double Interest { get; set; }
        /// <summary>How far a replica close by may stray before a new pose is sent. 0: 0.1.</summary>
        public double Tolerance { get; set; }
        /// <summary>The same for rotation, in radians. 0: 0.05.</summary>
        public double AngleTolerance { get; set; }
        /// <summary>The most poses to send in a second. 0: 20.</summary>
        public double MaxRate { get; set; }
        /// <summary>Its share of a short upstream, from 0.01 to 100. 0: 1.</summary>
        public double Weight { get; set; }
        /// <summary>It sees and is not seen, as a spectator's camera.</summary>
        public bool Hidden { get; set; }
        /// <summary>Any peer may take it with <see cref="Node.Claim(EntityId)"/>.</summary>
        public bool Claimable { get; set; }
        /// <summary>And again once it has changed hands, as a ball.</summary>
        public bool StaysClaimable { get; set; }
        /// <summary>When its owner goes, a peer that sees it takes over.</summary>
        public bool Lasting { get; set; }
        public Dictionary<string, Value> Properties { get; } = new Dictionary<string, Value>();

        internal NativeEntityConfig ToNative()
        {
            var s = Scratch.Begin();
            var properties = (NativeProperty*)s.Take(Properties.Count * sizeof(NativeProperty));
            var next = properties;
            foreach (var property in Properties) *next++ = new NativeProperty { Name = s.Text(property.Key), Value = s.Value(property.Value) };
            return new NativeEntityConfig
            {
                Scene = s.Text(Scene), Kind = s.Text(Kind), Pose = Pose, Properties = properties, PropertyCount = Properties.Count,
                Radius = Radius, Interest = Interest, Tolerance = Tolerance, AngleTolerance = AngleTolerance, MaxRate = MaxRate, Weight = Weight,
                Hidden = Native.Bool(Hidden), Claimable = Native.Bool(Claimable), StaysClaimable = Native.Bool(StaysClaimable), Lasting = Native.Bool(Lasting),
            };
        }
    }
}
