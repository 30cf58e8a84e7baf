using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

namespace Throng
{
    /// <summary>Native memory for one call's arguments. Each thread keeps its own, so that a call makes no garbage.</summary>
    sealed unsafe class Scratch
    {
        const int Kept = 1 << 17;
        /// <summary>As in Throng, which refuses more. An array can hold itself.</summary>
        const int Deepest = 32, MostItems = 1 << 17;
        static readonly UTF8Encoding Strict = new UTF8Encoding(false, true);
        [ThreadStatic] static Scratch ofThread;

        readonly IntPtr kept = Marshal.AllocHGlobal(Kept);
        readonly List<IntPtr> extra = new List<IntPtr>();
        int used, items;

        ~Scratch()
        {
            Clear();
            Marshal.FreeHGlobal(kept);
        }

        /// <summary>Ends what the thread's last call has used.</summary>
        internal static Scratch Begin()
        {
            var scratch = ofThread ?? (ofThread = new Scratch());
            scratch.Clear();
            return scratch;
        }

        void Clear()
        {
            foreach (var block in extra) Marshal.FreeHGlobal(block);
            extra.Clear();
            used = items = 0;
        }

        internal byte* Take(int size)
        {
            size = checked(size + 7) & ~7;
            if (size > Kept - used)
            {
                extra.Add(Marshal.AllocHGlobal(size));
                return (byte*)extra[extra.Count - 1];
            }
            used += size;
            return (byte*)kept + used - size;
        }

        /// <summary>Null stays null, for Throng to judge.</summary>
        internal byte* Text(string text)
        {
            if (text != null && text.Contains('\0')) throw new ThrongException(Status.Invalid, "a name or a line of text has a zero in it");
            return text == null ? null : Utf8(text, out _);
        }

        internal byte** TextList(IList<string> texts)
        {
            var list = (byte**)Take(texts.Count * sizeof(byte*));
            for (int i = 0; i < texts.Count; i++) list[i] = Text(texts[i]);
            return list;
        }

        internal PeerId* Peers(ReadOnlySpan<PeerId> peers)
        {
            var list = (PeerId*)Take(peers.Length * sizeof(PeerId));
            peers.CopyTo(new Span<PeerId>(list, peers.Length));
            return list;
        }

        internal byte* Bytes(ReadOnlySpan<byte> bytes)
        {
            byte* copy = Take(bytes.Length);
            bytes.CopyTo(new Span<byte>(copy, bytes.Length));
            return copy;
        }

        byte* Utf8(string text, out int size)
        {
            int most = Strict.GetMaxByteCount(text.Length);
            byte* bytes = Take(most + 1);
            try
            {
                fixed (char* chars = text) size = Strict.GetBytes(chars, text.Length, bytes, most);
            }
            catch (EncoderFallbackException)
            {
                throw new ThrongException(Status.Invalid, "the text has half of a surrogate pair in it");
            }
            bytes[size] = 0;
            return bytes;
        }

        internal NativeValue Value(in Value value, int depth = 0)
        {
            if (++items > MostItems || depth > Deepest) throw new ThrongException(Status.TooLarge, "the value has too many items, or nests too deep");
            var native = new NativeValue { Kind = value.Kind, As = value.Scalar };
            switch (value.Kind)
            {
                case ValueKind.Text:
                    *(byte**)&native.As = Utf8((string)value.Content, out int size);
                    native.Size = size;
                    break;
                case ValueKind.Raw:
                case ValueKind.Bytes:
                    *(byte**)&native.As = Bytes(value.AsBytes());
                    native.Size = value.Count;
                    break;
                case ValueKind.Array:
                case ValueKind.Map:
                    var given = (Value[])value.Content;
                    var list = (NativeValue*)Take(checked(given.Length * sizeof(NativeValue)));
                    for (int i = 0; i < given.Length; i++) list[i] = Value(given[i], depth + 1);
                    *(NativeValue**)&native.As = list;
                    native.Size = value.Count;
                    break;
            }
            return native;
        }
    }
}
