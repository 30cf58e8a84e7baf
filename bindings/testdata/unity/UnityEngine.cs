using System;

// The few names of Unity's that the package and its sample use, so that they can be compiled without it.
namespace UnityEngine
{
    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) { this.x = x; this.y = y; this.z = z; }
    }

    public struct Quaternion
    {
        public float x, y, z, w;
        public Quaternion(float x, float y, float z, float w) { this.x = x; this.y = y; this.z = z; this.w = w; }
    }

    // A name of the package's that is also one of these would be ambiguous in a game.
    public struct Pose { }
    public struct EntityId { }
    public sealed class Event { }
    public enum EventType { }

    public sealed class TooltipAttribute : Attribute { public TooltipAttribute(string text) { } }

    public static class Debug { public static void Log(object message) { } }

    public class Object
    {
        public static T Instantiate<T>(T original) => original;
        public static void Destroy(Object target) { }
    }

    public sealed class Transform
    {
        public Vector3 position;
        public Quaternion rotation;
        public void SetPositionAndRotation(Vector3 position, Quaternion rotation) { }
    }

    public sealed class GameObject : Object { public Transform transform; }

    public class MonoBehaviour : Object { public Transform transform; }
}
