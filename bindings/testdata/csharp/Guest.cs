using Throng;
using static Program;

/// <summary>Joins the Go peer of host_test.go, which says what the two exchange.</summary>
static class Guest
{
    internal static void Run(string seed)
    {
        using (var node = Node.JoinAsync(new Config("bindings") { Listen = "127.0.0.1:0", Seeds = { seed } }).Result)
        {
            var me = node.Spawn(new EntityConfig { Kind = "guest", Interest = 100, Pose = new EntityPose(new Vec(4, 5, 6)) });
            while (true)
            {
                Check(node.Wait(20));
                foreach (var e in node.Poll())
                {
                    switch (e.Type)
                    {
                        case WorldEventType.Appeared:
                            ReadSamples(e.Replica);
                            WriteSamples(me);
                            break;
                        case WorldEventType.Emitted:
                            me.Emit(e.Name, Read<int>(e.Data) + 1);
                            break;
                        case WorldEventType.Chat:
                            Check(e.Text == "¿Qué tal?");
                            me.Say("Très bien");
                            break;
                        case WorldEventType.Received:
                            Check(e.Name == "done");
                            return;
                    }
                }
            }
        }
    }

    static void ReadSamples(Replica host)
    {
        Check(host.Kind == "host" && host.Position.Equals(new Vec(1, 2, 3)));
        Check(host.Get<bool>("flag") && host.Get<int>("count") == -7 && host.Get<double>("share") == 0.1 && host.Get<string>("title") == "Zoë ✓");
        Check(host.Get<byte[]>("key")[2] == 255 && host.Get<Vec>("spot").Z == -3.5 && host.Get<Quat>("turn").W == 1);
        Check(Read<long>(host.Get<Value>("list")[1]) == 1L << 40);
        var bag = host.Get<Value>("bag");
        Check(Read<int>(bag["Gold"]) == 12 && Read<string>(bag["Items"][0]) == "rope" && bag["At"].Kind == ValueKind.Vec);
    }

    static void WriteSamples(Entity me)
    {
        var spot = new Vec(1, 0.5, -3.5);
        me.Set("flag", true);
        me.Set("count", -7);
        me.Set("share", 0.1);
        me.Set("title", "Zoë ✓");
        me.Set("key", new byte[] { 0, 1, 255 });
        me.Set("spot", spot);
        me.Set("turn", new Quat(0, 0, 0, 1));
        me.Set("list", Value.Array(1, 1L << 40));
        me.Set("bag", Value.Map("Items", Value.Array("rope"), "Gold", 12, "At", spot));
    }
}
