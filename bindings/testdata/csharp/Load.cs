using System;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using Throng;
using static Program;

/// <summary>What the binding costs a runtime.</summary>
static class Load
{
    static readonly string[] Kinds = { "cow", "goat", "sheep" };

    /// <summary>A busy frame, in which everything is used that a game uses in each.</summary>
    static double Frame(Node node, Entity me, int frame)
    {
        foreach (var own in node.Entities) own.Move(new EntityPose(new Vec(Math.Sin(frame / 10.0), 0, 0)));
        me.Set("health", frame);
        me.Set("name", "Zoë");
        me.Emit("shot", new Vec(frame, 0, 0), Delivery.Unreliable);
        double sum = node.WorldTime + node.Describe().BytesSent + me.Sees().Length + node.ReplicasAt(node.Now - 0.1).Length;
        foreach (var e in node.Poll())
        {
            if (e.Name == "shot" && e.Data.TryRead(out Vec at)) sum += at.X;
        }
        foreach (var other in node.Replicas()) sum += other.Pose.Position.X + other.Kind.Length + other.Get("health", 0) + other.Get("name", "").Length;
        return sum;
    }

    internal static void CountGarbage()
    {
        using (var network = new VirtualNetwork(new NetworkConfig { Delay = 0.02 }))
        {
            var nodes = Kinds.Select(_ => network.Join(new Config("test"))).ToArray();
            var selves = nodes.Select((node, i) => node.Spawn(new EntityConfig { Kind = Kinds[i], Interest = 100 })).ToArray();
            long before = 0;
            for (int frame = 0; frame < 1200; frame++)
            {
                if (frame == 200) before = GC.GetAllocatedBytesForCurrentThread();
                for (int i = 0; i < nodes.Length; i++) Frame(nodes[i], selves[i], frame);
                network.Advance(1 / 60.0);
            }
            long garbage = GC.GetAllocatedBytesForCurrentThread() - before;
            Check(nodes[0].Replicas().Length == 2 && nodes[0].Replicas()[0].Get("health", 0) > 1000);
            Console.WriteLine(garbage);
        }
    }

    /// <summary>The runtime stops threads for its collector with signals, and Go has its own ideas of those.</summary>
    internal static void CollectBesideCalls()
    {
        using (var host = Node.Join(new Config("test") { Listen = "127.0.0.1:0" }))
        using (var guest = Node.Join(new Config("test") { Listen = "127.0.0.1:0", Seeds = { host.Describe().Address } }))
        {
            const int Least = 100;
            int collections = 0;
            var threads = new[] { host, guest }.Select(node => new Thread(() =>
            {
                var me = node.Spawn(new EntityConfig { Interest = 100 });
                var litter = new object[1000];
                for (int frame = 0; Volatile.Read(ref collections) < Least || frame < 20 * Least; frame++)
                {
                    litter[frame % litter.Length] = new string('x', 1 + (int)Math.Abs(Frame(node, me, frame) % 500));
                }
                Check(litter.OfType<string>().All(text => text.All(c => c == 'x')));
            })).ToList();
            threads.ForEach(thread => thread.Start());
            for (; threads.Any(thread => thread.IsAlive); Interlocked.Increment(ref collections))
            {
                GC.Collect();
                Thread.Sleep(1); // Or the collector would leave the others no time to call.
            }
        }
    }

    /// <summary>As cost.c.</summary>
    internal static void TimeReplicas()
    {
        const int Herd = 1000, Passes = 200;
        using (var network = new VirtualNetwork(new NetworkConfig { Delay = 0.02 }))
        {
            Node host = network.Join(new Config("herd")), watcher = network.Join(new Config("herd"));
            watcher.Spawn(new EntityConfig { Interest = 500 });
            var herd = Enumerable.Range(0, Herd).Select(i => host.Spawn(new EntityConfig { Kind = Kinds[i % 3] })).ToArray();
            for (int step = 0; step < 200; step++)
            {
                for (int i = 0; i < Herd; i++)
                {
                    double angle = step * 0.02 + i;
                    herd[i].Move(new EntityPose(new Vec(5 * Math.Cos(angle), 5 * Math.Sin(angle), 0), angularVelocity: new Vec(0, 0, 1)));
                }
                network.Advance(0.02);
                watcher.Poll();
            }
            while (Console.ReadLine() != null)
            {
                double sum = 0;
                var watch = Stopwatch.StartNew();
                for (int pass = 0; pass < Passes; pass++)
                {
                    var replicas = watcher.Replicas();
                    for (int i = 0; i < replicas.Length; i++) sum += replicas[i].Position.X;
                }
                Console.WriteLine("took " + (long)(watch.Elapsed.TotalMilliseconds * 1e6 / Passes));
                Check(watcher.Replicas().Length == Herd && sum != 0);
            }
        }
    }
}
