using System;

namespace Throng
{
    /// <summary>Turns a value that Throng has handed out into a T, without boxing it.</summary>
    static unsafe class Reader<T>
    {
        static readonly Readers.Conversion<T> Convert = Readers.For(typeof(T), out kind) as Readers.Conversion<T>;
        static ValueKind kind;

        internal static ValueKind Kind => Convert != null ? kind : throw new NotSupportedException($"A {typeof(T)} is none of the types that Value.TryRead lists.");

        internal static bool Finish(Status status, NativeValue* native, out T value)
        {
            value = default(T);
            if (!Native.Found(status)) return false;
            bool fits = Convert(native, ref value);
            Native.throng_free(native);
            return fits;
        }
    }

    static unsafe class Readers
    {
        internal delegate bool Conversion<T>(NativeValue* native, ref T value);

        internal static Delegate For(Type type, out ValueKind kind)
        {
            kind = ValueKind.Any;
            if (type == typeof(Value)) return new Conversion<Value>((NativeValue* n, ref Value v) => Put(out v, Value.Of(n)));
            kind = ValueKind.Bool;
            if (type == typeof(bool)) return new Conversion<bool>((NativeValue* n, ref bool v) => Put(out v, *(byte*)&n->As != 0));
            kind = ValueKind.Int;
            if (type == typeof(long)) return new Conversion<long>((NativeValue* n, ref long v) => Put(out v, *(long*)&n->As));
            if (type == typeof(int)) return new Conversion<int>((NativeValue* n, ref int v) => *(long*)&n->As == *(int*)&n->As && Put(out v, *(int*)&n->As));
            if (type == typeof(uint)) return new Conversion<uint>((NativeValue* n, ref uint v) => *(long*)&n->As == *(uint*)&n->As && Put(out v, *(uint*)&n->As));
            kind = ValueKind.UInt;
            if (type == typeof(ulong)) return new Conversion<ulong>((NativeValue* n, ref ulong v) => Put(out v, *(ulong*)&n->As));
            kind = ValueKind.Float;
            if (type == typeof(double)) return new Conversion<double>((NativeValue* n, ref double v) => Put(out v, n->As.X));
            if (type == typeof(float)) return new Conversion<float>((NativeValue* n, ref float v) => FitsFloat(n->As.X) && Put(out v, (float)n->As.X));
            kind = ValueKind.Vec;
            if (type == typeof(Vec)) return new Conversion<Vec>((NativeValue* n, ref Vec v) => Put(out v, *(Vec*)&n->As));
            kind = ValueKind.Quat;
            if (type == typeof(Quat)) return new Conversion<Quat>((NativeValue* n, ref Quat v) => Put(out v, n->As));
            kind = ValueKind.Text;
            if (type == typeof(string)) return new Conversion<string>((NativeValue* n, ref string v) => Put(out v, Texts.Read(*(byte**)&n->As, (int)n->Size)));
            kind = ValueKind.Bytes;
            if (type == typeof(byte[])) return new Conversion<byte[]>((NativeValue* n, ref byte[] v) => Put(out v, (byte[])Value.Of(n).Content));
            if (type == typeof(PeerId)) return new Conversion<PeerId>((NativeValue* n, ref PeerId v) => n->Size == sizeof(PeerId) && Put(out v, **(PeerId**)&n->As));
            if (type == typeof(EntityId)) return new Conversion<EntityId>((NativeValue* n, ref EntityId v) => n->Size == sizeof(EntityId) && Put(out v, **(EntityId**)&n->As));
            return null;
        }

        static bool FitsFloat(double number) => double.IsInfinity(number) || !float.IsInfinity((float)number);

        static bool Put<T>(out T place, T value)
        {
            place = value;
            return true;
        }
    }
}
