using System;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>A position or a rate, in the game's own units and axes. In Unity it converts to and from Vector3.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Vec
    {
        public double X, Y, Z;

        public Vec(double x, double y, double z) { X = x; Y = y; Z = z; }

        public override string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z})");

#if UNITY_5_3_OR_NEWER
        public static implicit operator Vec(UnityEngine.Vector3 v) => new Vec(v.x, v.y, v.z);
        public static implicit operator UnityEngine.Vector3(Vec v) => new UnityEngine.Vector3((float)v.X, (float)v.Y, (float)v.Z);
#endif
    }

    /// <summary>A rotation. Given as zero, it is none. In Unity it converts to and from Quaternion.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Quat
    {
        public double X, Y, Z, W;

        public Quat(double x, double y, double z, double w) { X = x; Y = y; Z = z; W = w; }

        public override string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z}, {W})");

#if UNITY_5_3_OR_NEWER
        public static implicit operator Quat(UnityEngine.Quaternion q) => new Quat(q.x, q.y, q.z, q.w);
        public static implicit operator UnityEngine.Quaternion(Quat q) => new UnityEngine.Quaternion((float)q.X, (float)q.Y, (float)q.Z, (float)q.W);
#endif
    }

    /// <summary>Where an entity is, and how it moves. Unity has a Pose of its own.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct EntityPose
    {
        public Vec Position;
        /// <summary>Units a second. Left at zero, it is estimated from the last few poses.</summary>
        public Vec Velocity;
        public Quat Rotation;
        /// <summary>Radians a second, about the world's axes.</summary>
        public Vec AngularVelocity;

        public EntityPose(Vec position, Quat rotation = default(Quat), Vec velocity = default(Vec), Vec angularVelocity = default(Vec))
        {
            Position = position;
            Rotation = rotation;
            Velocity = velocity;
            AngularVelocity = angularVelocity;
        }
    }
}
