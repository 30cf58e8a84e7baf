using System;
using System.Collections.Generic;
using System.Threading;
using Throng;
using static Program;

/// <summary>Each part of the API, on the virtual network. Between them they read every field of the native structs.</summary>
sealed class Stories : IDisposable
{
    readonly VirtualNetwork network = new VirtualNetwork(new NetworkConfig { Seed = 1, Delay = 0.025 });
    readonly Dictionary<Node, Queue<WorldEvent>> waiting = new Dictionary<Node, Queue<WorldEvent>>();
    readonly Node ann, bob;
    readonly Entity annSelf, bobSelf;

    Stories()
    {
        ann = network.Join(new Config("test") { Version = "1.0", CompatibleVersions = { "1.*" }, CellSize = 400, AcceptGifts = true });
        bob = network.Join(new Config("test") { Version = "1.1", CompatibleVersions = { "1.*" } });
        annSelf = ann.Spawn(new EntityConfig { Kind = "ann", Scene = "yard", Interest = 100, Radius = 2, Properties = { ["health"] = 90 } });
        bobSelf = bob.Spawn(new EntityConfig { Kind = "bob", Scene = "yard", Interest = 100 });
        Await(ann, WorldEventType.Appeared);
        Await(bob, WorldEventType.Appeared);
    }

    public void Dispose() => network.Dispose();

    internal static void Run()
    {
        foreach (var story in new Action<Stories>[] { s => s.Replicas(), s => s.Values(), s => s.Messages(), s => s.HandOvers(), s => s.Rooms(), s => s.Mistakes() })
        {
            using (var stage = new Stories()) story(stage);
            Check(Usage.Measure().Handles == 0 && Usage.Measure().Blocks == 0);
        }
        CancelledJoin();
    }

    WorldEvent Await(Node node, WorldEventType type)
    {
        if (!waiting.TryGetValue(node, out var queue)) waiting[node] = queue = new Queue<WorldEvent>();
        for (int step = 0; step < 800; step++)
        {
            while (queue.Count > 0)
            {
                var e = queue.Dequeue();
                if (e.Type == type) return e;
            }
            network.Advance(0.05);
            foreach (var e in node.Poll()) queue.Enqueue(e);
        }
        throw new TimeoutException(type.ToString());
    }

    void Replicas()
    {
        double start = bob.Now;
        annSelf.MoveAt(new EntityPose(default(Vec), velocity: new Vec(10, 0, 0)), ann.Now);
        network.Advance(1.5);
        var seen = bob.Replicas()[0];
        Check(seen.Id == annSelf.Id && seen.Owner == ann.Id && seen.Kind == "ann" && seen.Scene == "yard" && seen.Radius == 2);
        Check(Math.Abs(seen.Position.X - 15) < 0.2 && Math.Abs(seen.Pose.Velocity.X - 10) < 0.1 && seen.Get("health", 0) == 90);
        Check(bob.TryGetReplicaAt(annSelf.Id, start + 0.5, out var past) && Math.Abs(past.Position.X - 5) < 0.2);
        Check(bob.ReplicasAt(start + 1).Length == 2 && bobSelf.Sees().Length == 1 && bobSelf.IsReady && !bob.TryGetReplica(bobSelf.Id, out past));
        Check(bob.Describe().CellSize == 400 && bob.Describe().Neighbours == 1 && Math.Abs(ann.WorldTime - bob.WorldTime) < 0.02);
        Check(bob.TryDescribePeer(ann.Id, out var peer) && peer.Version == "1.0" && peer.Direct && Math.Abs(peer.RoundTrip - 0.05) < 0.01);
        Check(EntityId.Parse(annSelf.Id.ToString()) == annSelf.Id && PeerId.Parse(ann.Id.ToString()) == ann.Id);

        // More kinds than Throng keeps, and more replicas than the first array holds.
        for (int i = 0; i < 1100; i++) ann.Spawn(new EntityConfig { Kind = $"kind {i}", Scene = "yard" });
        network.Advance(5);
        bob.Poll();
        var kinds = new HashSet<string>();
        foreach (var replica in bob.Replicas()) kinds.Add(replica.Kind);
        bob.Poll();
        Check(kinds.Count == 1101 && kinds.Contains("kind 1099") && seen.Kind == "ann");
    }

    void Values()
    {
        annSelf.Set("health", 1L << 40);
        var e = Await(bob, WorldEventType.Changed);
        Check(e.Name == "health" && !e.Data.TryRead(out int small) && !e.Data.TryRead(out string text) && Read<double>(e.Data) == 1L << 40);
        annSelf.SetFor(new[] { bob.Id }, "friend", ann.Id);
        Check(Await(bob, WorldEventType.Changed).Replica.Get<PeerId>("friend") == ann.Id);
        annSelf.Set("plain", Value.Raw(new ArraySegment<byte>(new byte[] { 1, 0xff, 3 }, 1, 2)));
        Check(Await(bob, WorldEventType.Changed).Replica.GetProperties()["plain"].AsBytes()[1] == 3);
        annSelf.Set("plain", Value.None);
        Check(Await(bob, WorldEventType.Changed).Data.Kind == ValueKind.None);
        annSelf.SetBlob("face", new byte[50000]);
        Check(Await(bob, WorldEventType.Changed).Replica.TryGetBlobSize("face", out int size) && size == 50000);
        bob.Fetch(annSelf.Id, "face");
        Check(Await(bob, WorldEventType.Fetched).Data.Count == 50000);
        Check($"{(Value)(-7)} {(Value)"a"} {Value.Array(1)}" == "-7 a Array of 1" && Read<uint>(7) == 7);
        Check(Read<ulong>(ulong.MaxValue) == ulong.MaxValue && Read<float>(1.5f) == 1.5f && !((Value)1e300).TryRead(out float single));
    }

    void Messages()
    {
        annSelf.EmitWithin(5, "step", 2, Delivery.Unreliable);
        var e = Await(bob, WorldEventType.Emitted);
        Check(Read<int>(e.Data) == 2 && e.Age > 0.02 && e.Replica.Kind == "ann");
        ann.Send(bobSelf.Id, "hit");
        e = Await(bob, WorldEventType.Received);
        Check(e.Id == bobSelf.Id && e.Peer == ann.Id && e.Data.Kind == ValueKind.None);
        long number = ann.Whisper(bob.Id, "psst");
        Check(Await(bob, WorldEventType.Chat).Scope == ChatScope.Private && Await(ann, WorldEventType.Delivered).Number == number);
        ann.WatchPresence(bob.Id);
        Check(Await(ann, WorldEventType.PresenceChanged).Online);
        using (ChatGroup first = ann.JoinGroup("guild"), second = bob.JoinGroup("guild"))
        {
            network.Advance(5);
            first.Send("raid", "tonight");
            Check(Await(bob, WorldEventType.GroupReceived).Place == second.Name);
        }
        number = ann.Request("shop", 1, operatorId: bob.Id);
        e = Await(ann, WorldEventType.Answered);
        Check(e.Number == number && e.Status != Status.Ok && e.Error.Length > 0);
        network.Partition(bob);
        Check(Await(ann, WorldEventType.Vanished).Reason == Reason.OwnerLost);
        network.Heal();
        network.SetLink(bob, new LinkConfig { Delay = 0.1 });
        Await(ann, WorldEventType.Appeared);
    }

    void HandOvers()
    {
        var ball = ann.Spawn(new EntityConfig { Kind = "ball", Scene = "yard", StaysClaimable = true });
        bob.Claim(Await(bob, WorldEventType.Appeared).Id);
        var taken = Await(bob, WorldEventType.Acquired).Entity;
        Check(!ball.Move(default(EntityPose)) && !ball.Set("x", 1) && !ball.Despawn());
        Check(Await(ann, WorldEventType.Released).Entity == ball && ann.Entities.Count == 1 && bob.TryGetEntity(ball.Id, out var found) && found == taken && !taken.IsBorrowed);
        Fails(Status.Stale, () => ball.SetWeight(2));
        bobSelf.Attach(taken.Id, new EntityPose(new Vec(0, 0, 2)));
        Check(bobSelf.State.TryGetParent(out var parent) && parent == taken.Id);
        taken.Give(ann.Id);
        Await(ann, WorldEventType.Acquired).Entity.Despawn();
        Check(Await(bob, WorldEventType.Detached).Other == ball.Id && ann.Entities.Count == 1);
    }

    void Rooms()
    {
        using (var hosted = ann.CreateRoom("duel", 2))
        {
            network.Advance(3);
            bob.ListRooms();
            var listed = Await(bob, WorldEventType.RoomsListed).Rooms[0];
            Check(listed.Id == hosted.Id && listed.Name == "duel" && listed.Host == ann.Id && listed.Members == 1 && listed.Capacity == 2);
            var joined = bob.JoinRoom(listed.Id);
            Check(Await(bob, WorldEventType.RoomEntered).Peers[1] == bob.Id && joined.Scene == hosted.Scene && joined.GetMembers().Length == 2);
            joined.Broadcast("aim", 7, Delivery.Unreliable);
            var e = Await(ann, WorldEventType.RoomReceived);
            Check(e.Broadcast && e.Delivery == Delivery.Unreliable && Read<int>(e.Data) == 7);
        }
        Check(Await(bob, WorldEventType.HostChanged).Peer == bob.Id);
    }

    void Mistakes()
    {
        var loop = new Value[2];
        loop[0] = loop[1] = loop;
        Fails(Status.TooLarge, () => annSelf.Set("x", loop));
        Fails(Status.TooLarge, () => annSelf.Set("x", new byte[1 << 20]));
        Fails(Status.Invalid, () => annSelf.Set(null, 1));
        Fails(Status.Invalid, () => annSelf.Say("a\0b"));
        Fails(Status.Invalid, () => annSelf.Say("\ud800"));
        Fails(Status.Invalid, () => annSelf.Move(new EntityPose(new Vec(double.NaN, 0, 0))));
        Fails(Status.Invalid, () => ann.JoinGroup("guild", Array.Empty<byte>()));
        Fails(Status.Invalid, () => PeerId.Parse("nobody"));
        var kept = ann.Replicas()[0];
        ann.Dispose();
        ann.Dispose();
        Check(kept.Kind == "bob");
        Fails(Status.Stale, () => ann.Poll());
        Fails(Status.Stale, () => annSelf.Say("still here?"));
    }

    static void CancelledJoin()
    {
        using (var founder = Node.Join(new Config("test") { Listen = "127.0.0.1:0" }))
        using (var cancellation = new CancellationTokenSource())
        {
            var joining = Node.JoinAsync(new Config("test") { Listen = "127.0.0.1:0", Seeds = { founder.Describe().Address }, LagDelay = 1 }, cancellation.Token);
            cancellation.Cancel();
            Check(joining.ContinueWith(task => task.IsCanceled, System.Threading.Tasks.TaskScheduler.Default).Result);
        }
    }
}
