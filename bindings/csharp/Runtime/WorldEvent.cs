using System;

namespace Throng
{
    /// <summary>Each names the properties of <see cref="WorldEvent"/> that it sets. Later releases add more.</summary>
    public enum WorldEventType
    {
        /// <summary>Replica is now listed, with all its properties.</summary>
        Appeared = 1,
        /// <summary>Replica is no longer listed, for a Reason.</summary>
        Vanished,
        /// <summary>Replica's property Name is now Data, which is None if it was deleted.</summary>
        Changed,
        /// <summary>Replica has emitted Name with Data, Age ago. It has the pose of that moment.</summary>
        Emitted,
        /// <summary>Peer has sent Name with Data, Age ago, to the node or to its entity Id.</summary>
        Received,
        /// <summary>Name with Data and Delivery, or whisper Number with Text, did not reach Peer or Id: Status.</summary>
        Undelivered,
        /// <summary>Number events were lost, because the game did not poll or a peer was out of touch.</summary>
        Missed,
        /// <summary>The entity Id has not become ready in 10 s. Peers do not answer.</summary>
        ViewIncomplete,
        /// <summary>The node is Online, or cannot reach its world: Status. It keeps trying.</summary>
        StatusChanged,
        /// <summary>The replica Id of Peer is too fast.</summary>
        GuardRefused,
        /// <summary>Id has come from Peer, and is now the node's Entity.</summary>
        Acquired,
        /// <summary>Id, which was the node's Entity, has gone to Peer.</summary>
        Released,
        /// <summary>Replica has passed from Peer to its present owner.</summary>
        OwnerChanged,
        /// <summary>A claim or gift of Id, with Peer, came to nothing: Status.</summary>
        HandOverFailed,
        /// <summary>The entity Id no longer rides Other, since the node has lost sight of that.</summary>
        Detached,
        /// <summary>The blob Name of Id is Data, unless Status.</summary>
        Fetched,
        /// <summary>Id, which Peer owns, is or is not listed, and Text says why.</summary>
        Explained,
        /// <summary>Peer has answered request Number to the service Name with Data, unless Status.</summary>
        Answered,
        /// <summary>Peer has said Text in a Scope: through the entity Id, privately, or in the group Place.</summary>
        Chat,
        /// <summary>Whisper Number has reached Peer.</summary>
        Delivered,
        /// <summary>Peer is Online, or not.</summary>
        PresenceChanged,
        /// <summary>In the group Place, Peer has sent Name with Data.</summary>
        GroupReceived,
        /// <summary>In the group Place, Number of Peer's messages will not come.</summary>
        GroupMissed,
        /// <summary>Rooms are the world's listed ones, unless Status.</summary>
        RoomsListed,
        /// <summary>The node is in the room Place, with Peer as its host and Peers as its members.</summary>
        RoomEntered,
        /// <summary>The node could not enter the room Place, or is no longer in it: Status.</summary>
        RoomClosed,
        /// <summary>Peer has entered the room Place.</summary>
        MemberJoined,
        /// <summary>Peer has left the room Place.</summary>
        MemberLeft,
        /// <summary>Peer is out of the room Place, since it stopped answering.</summary>
        MemberDropped,
        /// <summary>Peer has taken over the room Place.</summary>
        HostChanged,
        /// <summary>In the room Place, Peer has sent Name with Data and Delivery, as a Broadcast or not.</summary>
        RoomReceived,
    }

    /// <summary>Why a replica has vanished. After OwnerLost it appears again if its owner comes back, and Acquired follows Owned.</summary>
    public enum Reason { None, OutOfRange, Despawned, OwnerLost, OwnerLeft, Owned }

    public enum ChatScope { None, Proximity, Private, InGroup }

    public enum Delivery
    {
        /// <summary>Once and in order.</summary>
        Reliable,
        /// <summary>At most once, in any order, and it waits for nothing. It carries at most 850 bytes.</summary>
        Unreliable,
    }

    /// <summary>Something that <see cref="Node.Poll"/> reports. Its texts are other players' words, and never null.</summary>
    public readonly unsafe struct WorldEvent
    {
        internal WorldEvent(NativeEvent* e, Value data, Entity entity)
        {
            Type = e->Type;
            Status = e->Status;
            Error = Texts.Read(e->Error);
            Replica = e->Replica.Node == 0 ? default(Replica) : new Replica(e->Replica);
            Id = e->Id;
            Other = e->Other;
            Peer = e->Peer;
            Entity = entity;
            Name = Texts.Read(e->Name);
            Text = Texts.Read(e->Text);
            Place = Texts.Read(e->Place);
            Data = data;
            Age = e->Age;
            Number = e->Number;
            Peers = e->PeerCount == 0 ? Array.Empty<PeerId>() : new ReadOnlySpan<PeerId>(e->Peers, (int)e->PeerCount).ToArray();
            Rooms = e->RoomCount == 0 ? Array.Empty<RoomInfo>() : new RoomInfo[e->RoomCount];
            for (int i = 0; i < Rooms.Length; i++) Rooms[i] = new RoomInfo(e->Rooms + i);
            Reason = e->Reason;
            Scope = e->Scope;
            Delivery = e->Delivery;
            Online = e->Online != 0;
            Broadcast = e->Broadcast != 0;
        }

        public WorldEventType Type { get; }
        public Status Status { get; }
        /// <summary>The status in words.</summary>
        public string Error { get; }
        public Replica Replica { get; }
        /// <summary>Also that of the replica, if there is one.</summary>
        public EntityId Id { get; }
        public EntityId Other { get; }
        public PeerId Peer { get; }
        public Entity Entity { get; }
        public string Name { get; }
        public string Text { get; }
        /// <summary>A group's name, or a room's id.</summary>
        public string Place { get; }
        /// <summary>Raw or None; see <see cref="Value.TryRead"/>. The next poll writes over its bytes, unless they are a blob.</summary>
        public Value Data { get; }
        /// <summary>In seconds.</summary>
        public double Age { get; }
        public long Number { get; }
        public PeerId[] Peers { get; }
        public RoomInfo[] Rooms { get; }
        public Reason Reason { get; }
        public ChatScope Scope { get; }
        public Delivery Delivery { get; }
        public bool Online { get; }
        public bool Broadcast { get; }
    }
}
