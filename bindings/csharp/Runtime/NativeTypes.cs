using System;
using System.Runtime.InteropServices;

// The structs of throng.h, on the 64-bit platforms that Throng is built for.
namespace Throng
{
    [StructLayout(LayoutKind.Sequential)]
    struct NativeValue
    {
        internal ValueKind Kind;
        internal long Size;
        /// <summary>The union, whose members are read through a pointer to it.</summary>
        internal Quat As;
        internal IntPtr Memory;
    }

    [StructLayout(LayoutKind.Sequential)]
    unsafe struct NativeConfig
    {
        internal byte* World, Version;
        internal byte** CompatibleVersions;
        internal long CompatibleVersionCount;
        internal byte** Seeds;
        internal long SeedCount;
        internal byte* Listen, KeyFile, PeerFile, CacheFile, Authority, Ticket, BanFile;
        internal PeerId* Operators;
        internal long OperatorCount;
        internal double CellSize;
        internal long Upstream, Downstream;
        internal double SpeedLimit, LagDelay, LagJitter, LagLoss;
        internal byte DeclineServing, AcceptGifts, RelayOnly, PortMapping, Lan, Log;
    }

    [StructLayout(LayoutKind.Sequential)]
    unsafe struct NativeProperty
    {
        internal byte* Name;
        internal NativeValue Value;
    }

    [StructLayout(LayoutKind.Sequential)]
    unsafe struct NativeEntityConfig
    {
        internal byte* Scene, Kind;
        internal EntityPose Pose;
        internal double Radius, Interest, Tolerance, AngleTolerance, MaxRate, Weight;
        internal NativeProperty* Properties;
        internal long PropertyCount;
        internal byte Hidden, Claimable, StaysClaimable, Lasting;
    }

    [StructLayout(LayoutKind.Sequential)]
    unsafe struct NativeNodeInfo
    {
        internal PeerId Id;
        internal fixed byte Address[96];
        internal double CellSize;
        internal long BytesSent, BytesReceived, Rate;
        internal int Links, Neighbours, Unreachable;
        internal Nat Nat;
    }

    [StructLayout(LayoutKind.Sequential)]
    unsafe struct NativePeerInfo
    {
        internal fixed byte Version[129];
        internal fixed byte Name[129];
        internal fixed byte Role[129];
        internal double RoundTrip, Loss;
        internal byte Direct;
    }

    /// <summary>In C an id is bytes, and so needs no alignment.</summary>
    [StructLayout(LayoutKind.Sequential)]
    unsafe struct NativeRoomInfo
    {
        internal fixed byte Id[24];
        internal fixed byte Name[129];
        internal fixed byte Scene[129];
        internal fixed byte Host[32];
        internal int Members, Capacity;
    }

    [StructLayout(LayoutKind.Sequential)]
    unsafe struct NativeReplica
    {
        internal EntityId Id;
        internal PeerId Owner;
        internal EntityPose Pose;
        internal double Radius;
        internal byte* Kind, Scene;
        internal ulong Node;
        internal double Time;
    }

    [StructLayout(LayoutKind.Sequential)]
    unsafe struct NativeEvent
    {
        internal WorldEventType Type;
        internal Status Status;
        internal byte* Error;
        internal NativeReplica Replica;
        internal EntityId Id, Other;
        internal PeerId Peer;
        internal ulong Entity;
        internal byte* Name, Text, Place;
        internal NativeValue Data;
        internal double Age;
        internal long Number;
        internal PeerId* Peers;
        internal long PeerCount;
        internal NativeRoomInfo* Rooms;
        internal long RoomCount;
        internal Reason Reason;
        internal ChatScope Scope;
        internal Delivery Delivery;
        internal byte Online, Broadcast;
    }
}
