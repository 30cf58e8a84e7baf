using System;

namespace Throng
{
    /// <summary>How a call, a message or a request went.</summary>
    public enum Status
    {
        Ok,
        Incomplete,
        /// <summary>The node has been closed, or the entity, room or group has ended.</summary>
        Stale,
        /// <summary>A value makes no sense, such as NaN or a negative radius.</summary>
        Invalid,
        /// <summary>A value is beyond one of the limits.</summary>
        TooLarge,
        /// <summary>Too much is already on its way. The same call may succeed later.</summary>
        Busy,
        /// <summary>The node has left its world, or is no longer in the room or group.</summary>
        Closed,
        /// <summary>This node, or the peer that was asked, does not own the entity.</summary>
        NotOwner,
        /// <summary>There is no such entity, blob, room, member or service.</summary>
        NotFound,
        /// <summary>A value has another type than was asked for.</summary>
        WrongType,
        /// <summary>A seed or a peer could not be found, or did not answer.</summary>
        Unreachable,
        /// <summary>A peer has said no.</summary>
        Refused,
        /// <summary>The room has no place left.</summary>
        Full,
        /// <summary>An operator could not carry out the request.</summary>
        Failed,
        /// <summary>A seed runs another version of the game, or of Throng's protocol.</summary>
        Version,
        /// <summary>A seed belongs to another world.</summary>
        World,
        /// <summary>A closed world does not admit this node's ticket.</summary>
        Ticket,
        /// <summary>The same, and no new ticket would help.</summary>
        Banned,
        /// <summary>The world lets no player in until its operators are up.</summary>
        NotOpenYet,
        /// <summary>Another running node has this node's key.</summary>
        KeyInUse,
        /// <summary>The operating system has said no, as to a port that is taken.</summary>
        System,
        /// <summary>A fault in Throng.</summary>
        Internal,
    }

    /// <summary>A call has failed, and has changed nothing.</summary>
    public sealed class ThrongException : Exception
    {
        internal ThrongException(Status status, string message) : base(message) { Status = status; }

        public Status Status { get; }
    }
}
