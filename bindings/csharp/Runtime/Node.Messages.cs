using System;

namespace Throng
{
    // What a node asks of other peers. Each outcome is an event of a later poll.
    public sealed unsafe partial class Node
    {
        /// <summary>Sends a message to a peer, near or far. If it is given up, this node gets Undelivered.</summary>
        public void Send(PeerId to, string name, Value data = default(Value), Delivery delivery = Delivery.Reliable)
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_send(Handle, &to, s.Text(name), s.Value(data), delivery));
        }

        /// <summary>The same to an entity's owner, even if that is this node.</summary>
        public void Send(EntityId to, string name, Value data = default(Value), Delivery delivery = Delivery.Reliable)
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_send_entity(Handle, &to, s.Text(name), s.Value(data), delivery));
        }

        /// <summary>
        /// Asks a studio's operator to decide something, and ends within 30 s in Answered with the number that it returns.
        /// Of requests with the same key, only one takes effect.
        /// </summary>
        public long Request(string service, Value data = default(Value), string key = null, PeerId operatorId = default(PeerId))
        {
            var s = Scratch.Begin();
            ulong number;
            Native.Check(Native.throng_request(Handle, s.Text(service), s.Value(data), s.Text(key), &operatorId, &number));
            return (long)number;
        }

        /// <summary>Asks for another peer's entity, and ends in Acquired or HandOverFailed.</summary>
        public void Claim(EntityId id) => Native.Check(Native.throng_claim(Handle, &id, null));

        /// <summary>The same, and the replica shows the pose at once, as when a player kicks a ball.</summary>
        public void Claim(EntityId id, EntityPose pose) => Native.Check(Native.throng_claim(Handle, &id, &pose));

        /// <summary>Gets a blob, and ends in Fetched.</summary>
        public void Fetch(EntityId id, string name) => Native.Check(Native.throng_fetch(Handle, &id, Scratch.Begin().Text(name)));

        /// <summary>Finds out why the node does not list an entity, and ends in Explained.</summary>
        public void Explain(EntityId id) => Native.Check(Native.throng_explain(Handle, &id));

        /// <summary>Sends text to one peer, and ends in Delivered or Undelivered with the number that it returns.</summary>
        public long Whisper(PeerId to, string text)
        {
            ulong number;
            Native.Check(Native.throng_whisper(Handle, &to, Scratch.Begin().Text(text), &number));
            return (long)number;
        }

        /// <summary>Starts or stops PresenceChanged for a peer.</summary>
        public void WatchPresence(PeerId peer, bool watch = true) => Native.Check(Native.throng_watch_presence(Handle, &peer, Native.Bool(watch)));

        /// <summary>Ignores a peer's chat, or stops doing so.</summary>
        public void Block(PeerId peer, bool block = true) => Native.Check(Native.throng_block(Handle, &peer, Native.Bool(block)));

        /// <summary>Joins a chat channel. With a secret of 16 or more random bytes, only those who have it can find the group.</summary>
        public ChatGroup JoinGroup(string name, byte[] secret = null)
        {
            var s = Scratch.Begin();
            ulong group;
            Native.Check(Native.throng_join_group(Handle, s.Text(name), secret == null ? null : s.Bytes(secret), (UIntPtr)(secret?.Length ?? 0), &group));
            return new ChatGroup(group, name);
        }

        /// <summary>Makes a room with this node as its host. RoomEntered follows. A capacity of 0 is 64.</summary>
        public Room CreateRoom(string name, int capacity = 0, bool unlisted = false)
        {
            ulong room;
            Native.Check(Native.throng_create_room(Handle, Scratch.Begin().Text(name), capacity, Native.Bool(unlisted), &room));
            return new Room(room);
        }

        /// <summary>Asks for a place in a room, and ends in RoomEntered or RoomClosed.</summary>
        public Room JoinRoom(string id)
        {
            ulong room;
            Native.Check(Native.throng_join_room(Handle, Scratch.Begin().Text(id), &room));
            return new Room(room);
        }

        /// <summary>Ends in RoomsListed.</summary>
        public void ListRooms() => Native.Check(Native.throng_list_rooms(Handle));
    }
}
