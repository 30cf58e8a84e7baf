using System;
using Throng;

static class Hello
{
    static void Main(string[] args)
    {
        var config = new Config("meadow") { Listen = "127.0.0.1:0" };
        config.Seeds.AddRange(args);
        using (var node = Node.Join(config))
        {
            var me = node.Spawn(new EntityConfig { Kind = "avatar", Interest = 100, Properties = { ["health"] = 100 } });
            Console.WriteLine($"Join me at {node.Describe().Address}");
            while (node.Now < 30)
            {
                me.Move(new EntityPose(new Vec(node.Now, 0, 0)));
                node.Poll();
                foreach (var other in node.Replicas())
                {
                    Console.WriteLine($"I see someone at x = {other.Position.X:F1}, with health {other.Get("health", 0)}");
                }
                node.Wait(0.5); // A game draws its frame here.
            }
        }
    }
}
