using System;

namespace Throng
{
    /// <summary>The node's membership of a chat channel that spans scenes, such as a guild's. Dispose leaves it.</summary>
    public sealed unsafe class ChatGroup : IDisposable
    {
        readonly ulong handle;

        internal ChatGroup(ulong handle, string name)
        {
            this.handle = handle;
            Name = name;
        }

        public string Name { get; }

        public void Say(string text) => Native.Check(Native.throng_group_say(handle, Scratch.Begin().Text(text)));

        /// <summary>Sends up to 8,192 bytes to the other members, as GroupReceived.</summary>
        public void Send(string name, Value data = default(Value))
        {
            var s = Scratch.Begin();
            Native.Check(Native.throng_group_send(handle, s.Text(name), s.Value(data)));
        }

        public void Dispose() => Native.throng_leave_group(handle);
    }
}
