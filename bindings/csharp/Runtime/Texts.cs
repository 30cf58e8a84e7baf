using System;
using System.Collections.Generic;
using System.Text;

namespace Throng
{
    /// <summary>Makes strings of Throng's texts. A short one that comes again, as names do in each frame, is not made again.</summary>
    static unsafe class Texts
    {
        const int LongestKept = 128;
        /// <summary>Peers choose the texts, so all are forgotten once there are more.</summary>
        const int MostKept = 1 << 14;

        static readonly Dictionary<ulong, KeyValuePair<byte[], string>> Kept = new Dictionary<ulong, KeyValuePair<byte[], string>>();

        internal static string Read(byte* text)
        {
            int size = 0;
            while (text[size] != 0) size++;
            return Read(text, size);
        }

        internal static string Read(byte* text, int size)
        {
            if (size == 0) return "";
            if (size > LongestKept) return Encoding.UTF8.GetString(text, size);
            ulong hash = 14695981039346656037;
            for (int i = 0; i < size; i++) hash = unchecked((hash ^ text[i]) * 1099511628211);
            var bytes = new ReadOnlySpan<byte>(text, size);
            lock (Kept)
            {
                if (!Kept.TryGetValue(hash, out var entry) || !bytes.SequenceEqual(new ReadOnlySpan<byte>(entry.Key)))
                {
                    if (Kept.Count >= MostKept) Kept.Clear();
                    Kept[hash] = entry = new KeyValuePair<byte[], string>(bytes.ToArray(), Encoding.UTF8.GetString(text, size));
                }
                return entry.Value;
            }
        }
    }
}
