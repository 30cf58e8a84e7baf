using System;

namespace Throng
{
    /// <summary>What a <see cref="Value"/> holds.</summary>
    public enum ValueKind
    {
        /// <summary>No value. It deletes a property, and sends an event with no data.</summary>
        None,
        /// <summary>Bytes that travel as they are, with no type.</summary>
        Raw,
        /// <summary>No value has this kind.</summary>
        Any,
        Null, Bool, Int, UInt, Float, Text, Bytes, Vec, Quat, Array, Map,
    }

    /// <summary>
    /// What a property, an event, a message or a request carries. It is the same as a typed property in Go, C and GDScript.
    /// Bools, numbers, strings, byte arrays, Vec, Quat and arrays of values convert to one by themselves, with no garbage.
    /// </summary>
    public readonly unsafe struct Value
    {
        internal readonly Quat Scalar;
        internal readonly object Content;
        readonly int offset;

        Value(ValueKind kind, Quat scalar, object content = null, int count = 0, int offset = 0)
        {
            Kind = kind;
            Scalar = scalar;
            Content = content;
            Count = count;
            this.offset = offset;
        }

        public ValueKind Kind { get; }
        /// <summary>Of its bytes, of an array's items, or of a map's pairs.</summary>
        public int Count { get; }

        public static Value None => default(Value);
        public static Value Null => new Value(ValueKind.Null, default(Quat));

        /// <summary>Bytes with no type, as a Go peer sends when it uses no typed property. They are not copied.</summary>
        public static Value Raw(ArraySegment<byte> bytes) => new Value(ValueKind.Raw, default(Quat), bytes.Array, bytes.Count, bytes.Offset);

        public static Value Array(params Value[] items) => items;

        /// <summary>Takes key, value, key, value. A Go struct is a map with its fields' names as keys.</summary>
        public static Value Map(params Value[] keysAndValues)
        {
            if (keysAndValues == null || keysAndValues.Length % 2 != 0) throw new ArgumentException("A map needs a value for each key.", nameof(keysAndValues));
            return new Value(ValueKind.Map, default(Quat), keysAndValues, keysAndValues.Length / 2);
        }

        static Value Bits(ValueKind kind, long bits)
        {
            var scalar = default(Quat);
            *(long*)&scalar = bits;
            return new Value(kind, scalar);
        }

        public static implicit operator Value(bool value) => Bits(ValueKind.Bool, value ? 1 : 0);
        public static implicit operator Value(int value) => Bits(ValueKind.Int, value);
        public static implicit operator Value(uint value) => Bits(ValueKind.Int, value);
        public static implicit operator Value(long value) => Bits(ValueKind.Int, value);
        public static implicit operator Value(ulong value) => Bits(value > long.MaxValue ? ValueKind.UInt : ValueKind.Int, unchecked((long)value));
        public static implicit operator Value(double value) => new Value(ValueKind.Float, new Quat(value, 0, 0, 0));
        public static implicit operator Value(Vec value) => new Value(ValueKind.Vec, new Quat(value.X, value.Y, value.Z, 0));
        public static implicit operator Value(Quat value) => new Value(ValueKind.Quat, value);
        public static implicit operator Value(string value) => value == null ? Null : new Value(ValueKind.Text, default(Quat), value);
        public static implicit operator Value(byte[] value) => value == null ? Null : new Value(ValueKind.Bytes, default(Quat), value, value.Length);
        public static implicit operator Value(Value[] value) => value == null ? Null : new Value(ValueKind.Array, default(Quat), value, value.Length);
        public static implicit operator Value(PeerId value) => new ReadOnlySpan<byte>(&value, sizeof(PeerId)).ToArray();
        public static implicit operator Value(EntityId value) => new ReadOnlySpan<byte>(&value, sizeof(EntityId)).ToArray();
#if UNITY_5_3_OR_NEWER
        public static implicit operator Value(UnityEngine.Vector3 value) => (Vec)value;
        public static implicit operator Value(UnityEngine.Quaternion value) => (Quat)value;
#endif

        /// <summary>An array's item or a map's value, or None if there is no such one.</summary>
        public Value this[int index] =>
            index < 0 || index >= Count || !(Content is Value[] items) ? None : items[Kind == ValueKind.Map ? 2 * index + 1 : index];

        /// <summary>What a map has under a key, or None.</summary>
        public Value this[string key]
        {
            get
            {
                for (int i = 0; Kind == ValueKind.Map && i < Count; i++)
                {
                    if (KeyAt(i).Content as string == key) return this[i];
                }
                return None;
            }
        }

        public Value KeyAt(int index) => Kind == ValueKind.Map && index >= 0 && index < Count ? ((Value[])Content)[2 * index] : None;

        /// <summary>The bytes of a Raw or a Bytes value, and otherwise none.</summary>
        public ReadOnlySpan<byte> AsBytes() => Content is byte[] bytes ? new ReadOnlySpan<byte>(bytes, offset, Count) : default(ReadOnlySpan<byte>);

        /// <summary>
        /// Reads it as a bool, int, uint, long, ulong, float, double, string, byte[], Vec, Quat, PeerId, EntityId, or as a Value of
        /// whichever type it has. A Raw one, such as an event's data, is decoded. Other peers can send anything, so expect
        /// false. Only byte arrays, arrays, maps and new strings make garbage.
        /// </summary>
        public bool TryRead<T>(out T value)
        {
            var raw = Scratch.Begin().Value(this);
            var encoded = default(NativeValue);
            if (Kind != ValueKind.Raw && Kind != ValueKind.None)
            {
                Native.Check(Native.throng_encode(raw, &encoded));
                raw = encoded;
            }
            NativeValue read;
            var status = Native.throng_decode(raw, Reader<T>.Kind, &read);
            Native.throng_free(&encoded);
            return Reader<T>.Finish(status, &read, out value);
        }

        public override string ToString()
        {
            var scalar = Scalar;
            switch (Kind)
            {
                case ValueKind.Bool: return (*(byte*)&scalar != 0).ToString();
                case ValueKind.Int: return FormattableString.Invariant($"{*(long*)&scalar}");
                case ValueKind.UInt: return FormattableString.Invariant($"{*(ulong*)&scalar}");
                case ValueKind.Float: return FormattableString.Invariant($"{scalar.X}");
                case ValueKind.Vec: return (*(Vec*)&scalar).ToString();
                case ValueKind.Quat: return scalar.ToString();
                default: return Content as string ?? (Content == null ? $"{Kind}" : $"{Kind} of {Count}");
            }
        }

        internal static Value Of(NativeValue* native)
        {
            byte* start = *(byte**)&native->As;
            int size = (int)native->Size;
            switch (native->Kind)
            {
                case ValueKind.Text:
                    return Texts.Read(start, size);
                case ValueKind.Raw:
                case ValueKind.Bytes:
                    return new Value(native->Kind, default(Quat), new ReadOnlySpan<byte>(start, size).ToArray(), size);
                case ValueKind.Array:
                case ValueKind.Map:
                    var items = new Value[native->Kind == ValueKind.Map ? 2 * size : size];
                    for (int i = 0; i < items.Length; i++) items[i] = Of((NativeValue*)start + i);
                    return new Value(native->Kind, default(Quat), items, size);
                default:
                    return new Value(native->Kind, native->As);
            }
        }
    }
}
