using System;
using System.Collections.Generic;

namespace Throng
{
    /// <summary>
    /// Throng lends a replica's kind and scene only until the next poll, and a game may keep the replica. So each of the two
    /// pointers is swapped for a number that stands for its text.
    /// </summary>
    static unsafe class Labels
    {
        /// <summary>Peers choose the texts, so only so many are kept. One that is still in use gets a new number in good time.</summary>
        const int MostKept = 1 << 16;

        static readonly Dictionary<string, long> Numbers = new Dictionary<string, long>();
        static readonly Dictionary<long, string> Texts = new Dictionary<long, string>();
        static long last;

        /// <summary>Needs the node's lock.</summary>
        internal static void Swap(NativeReplica* replicas, int count)
        {
            // Pairs of a pointer and its number. Few kinds make up a frame, so few look-ups are left.
            const int Slots = 64;
            byte** met = stackalloc byte*[2 * Slots];
            for (int i = 0; i < 2 * Slots; i++) met[i] = null;
            for (var replica = replicas; replica < replicas + count; replica++)
            {
                for (byte** place = &replica->Kind; place <= &replica->Scene; place++)
                {
                    byte** slot = met + 2 * (((long)*place >> 3) & (Slots - 1));
                    if (slot[0] != *place)
                    {
                        slot[0] = *place;
                        slot[1] = (byte*)NumberOf(Throng.Texts.Read(*place));
                    }
                    *place = slot[1];
                }
            }
        }

        internal static string Text(IntPtr number)
        {
            lock (Numbers) return Texts.TryGetValue((long)number, out string text) ? text : "";
        }

        static long NumberOf(string text)
        {
            lock (Numbers)
            {
                if (Numbers.TryGetValue(text, out long number) && number > last - MostKept / 2) return number;
                Numbers[text] = ++last;
                Texts[last] = text;
                if (Texts.Remove(last - MostKept, out string old) && Numbers[old] == last - MostKept) Numbers.Remove(old);
                return last;
            }
        }
    }
}
