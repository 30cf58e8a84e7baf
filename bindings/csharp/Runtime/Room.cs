using System;

namespace Throng
{
    /// <summary>
    /// The node's place in a match or a party. One member is the host, and puts all reliable messages into one order. When
    /// it goes, the oldest member takes over. Dispose leaves the room, and is needed after RoomClosed too.
    /// </summary>
    public sealed unsafe class Room : IDisposable
    {
        const int MostMembers = 64;

        readonly ulong handle;

        internal Room(ulong handle)
        {
            this.handle = handle;
            NativeRoomInfo info;
            Native.Check(Native.throng_describe_room(handle, &info));
            Id = Texts.Read(info.Id);
            Scene = Texts.Read(info.Scene);
        }

        /// <summary>Whoever knows it can join.</summary>
        public string Id { get; }
        /// <summary>The room's own, for its entities.</summary>
        public string Scene { get; }

        public RoomInfo Describe()
        {
            NativeRoomInfo info;
            Native.Check(Native.throng_describe_room(handle, &info));
            return new RoomInfo(&info);
        }

        /// <summary>Returns a copy of the roster, oldest first.</summary>
        public PeerId[] GetMembers()
        {
            PeerId* members = stackalloc PeerId[MostMembers];
            UIntPtr count;
            Native.Check(Native.throng_room_members(handle, members, (UIntPtr)MostMembers, &count));
            return new ReadOnlySpan<PeerId>(members, (int)count).ToArray();
        }

        /// <summary>Gives the seconds there and back between any two members. It is false until that is known.</summary>
        public bool TryGetRoundTrip(PeerId a, PeerId b, out double seconds)
        {
            double time = 0;
            bool known = Native.Found(Native.throng_room_round_trip(handle, &a, &b, &time));
            seconds = time;
            return known;
        }

        /// <summary>Sends a message to all members, this node included, as RoomReceived.</summary>
        public void Broadcast(string name, Value data = default(Value), Delivery delivery = Delivery.Reliable)
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_room_broadcast(handle, s.Text(name), s.Value(data), delivery));
        }

        public void Send(PeerId to, string name, Value data = default(Value), Delivery delivery = Delivery.Reliable)
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_room_send(handle, &to, s.Text(name), s.Value(data), delivery));
        }

        public void Dispose() => Native.throng_leave_room(handle);
    }
}
