using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>An entity as it is at one moment. It may be kept, but its properties are always the present ones.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly unsafe struct Replica
    {
        // It is a throng_replica, so that Throng fills a frame's array by itself. Mono's compiler would copy a nested one at each read.
        readonly EntityId id;
        readonly PeerId owner;
        readonly Vec position, velocity;
        readonly Quat rotation;
        readonly Vec angularVelocity;
        readonly double radius;
        readonly IntPtr kind, scene;
        readonly ulong node;
        readonly double time;

        /// <summary>Needs the node's lock.</summary>
        internal Replica(NativeReplica given)
        {
            Labels.Swap(&given, 1);
            this = *(Replica*)&given;
        }

        public EntityId Id => id;
        public PeerId Owner => owner;
        public EntityPose Pose => new EntityPose(position, rotation, velocity, angularVelocity);
        /// <summary>That of the pose, at less cost.</summary>
        public Vec Position => position;
        public double Radius => radius;
        public string Kind => Labels.Text(kind);
        public string Scene => Labels.Text(scene);

        NativeReplica ToNative() => new NativeReplica { Id = id, Node = node, Time = time };

        /// <summary>Reads a property, as <see cref="Value.TryRead"/> does. It is false if that is missing or has another type.</summary>
        public bool TryGet<T>(string name, out T value)
        {
            NativeValue read;
            var copy = ToNative();
            return Reader<T>.Finish(Native.throng_get(&copy, Scratch.Begin().Text(name), Reader<T>.Kind, &read), &read, out value);
        }

        /// <summary>Reads a property, or gives the default if that is missing or has another type.</summary>
        public T Get<T>(string name, T otherwise = default(T)) => TryGet(name, out T value) ? value : otherwise;

        /// <summary>Returns a copy of all its properties, as Raw values.</summary>
        public Dictionary<string, Value> GetProperties()
        {
            NativeValue read;
            var copy = ToNative();
            Reader<Value>.Finish(Native.throng_properties(&copy, &read), &read, out var map);
            var properties = new Dictionary<string, Value>();
            for (int i = 0; i < map.Count; i++) properties[(string)map.KeyAt(i).Content] = map[i];
            return properties;
        }

        /// <summary>Gives the entity that it is attached to.</summary>
        public bool TryGetParent(out EntityId parent)
        {
            var copy = ToNative();
            var read = default(EntityId);
            bool found = Native.Found(Native.throng_parent(&copy, &read));
            parent = read;
            return found;
        }

        public bool TryGetBlobSize(string name, out int size)
        {
            var copy = ToNative();
            var read = UIntPtr.Zero;
            bool found = Native.Found(Native.throng_blob_size(&copy, Scratch.Begin().Text(name), &read));
            size = (int)read;
            return found;
        }
    }
}
