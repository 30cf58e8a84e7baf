using System;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>Names a peer. The default value names none.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly unsafe struct PeerId : IEquatable<PeerId>
    {
        readonly ulong a, b, c, d;

        /// <summary>Reads what <see cref="ToString"/> wrote.</summary>
        public static PeerId Parse(string text)
        {
            PeerId id;
            Native.Check(Native.throng_parse_peer(Scratch.Begin().Text(text), &id));
            return id;
        }

        /// <summary>The same text as in Go and on the command line.</summary>
        public override string ToString()
        {
            var id = this;
            byte* text = stackalloc byte[Native.IdTextSize];
            Native.Check(Native.throng_format_peer(&id, text));
            return Texts.Read(text);
        }

        public bool Equals(PeerId other) => d == other.d && c == other.c && b == other.b && a == other.a;
        public override bool Equals(object obj) => obj is PeerId other && Equals(other);
        public override int GetHashCode() => (a).GetHashCode();
        public static bool operator ==(PeerId left, PeerId right) => left.Equals(right);
        public static bool operator !=(PeerId left, PeerId right) => !left.Equals(right);
    }

    /// <summary>Names an entity on every peer. The default value names none.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly unsafe struct EntityId : IEquatable<EntityId>
    {
        readonly ulong a, b, c, d, e, f;

        /// <summary>Reads what <see cref="ToString"/> wrote.</summary>
        public static EntityId Parse(string text)
        {
            EntityId id;
            Native.Check(Native.throng_parse_entity(Scratch.Begin().Text(text), &id));
            return id;
        }

        /// <summary>The same text as in Go and on the command line.</summary>
        public override string ToString()
        {
            var id = this;
            byte* text = stackalloc byte[Native.IdTextSize];
            Native.Check(Native.throng_format_entity(&id, text));
            return Texts.Read(text);
        }

        public bool Equals(EntityId other) => f == other.f && e == other.e && d == other.d && c == other.c && b == other.b && a == other.a;
        public override bool Equals(object obj) => obj is EntityId other && Equals(other);
        public override int GetHashCode() => (a ^ e ^ f).GetHashCode();
        public static bool operator ==(EntityId left, EntityId right) => left.Equals(right);
        public static bool operator !=(EntityId left, EntityId right) => !left.Equals(right);
    }
}
