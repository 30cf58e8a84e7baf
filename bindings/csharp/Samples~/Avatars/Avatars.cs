using System.Collections.Generic;
using Throng;
using UnityEngine;

/// <summary>Put it on the player's object, and give it a prefab for the others.</summary>
public sealed class Avatars : MonoBehaviour
{
    public GameObject prefab;
    [Tooltip("Another player's host:port. Empty: start the world.")]
    public string seed = "";
    public string listen = "127.0.0.1:0";

    readonly Dictionary<Throng.EntityId, GameObject> others = new Dictionary<Throng.EntityId, GameObject>();
    Node node;
    Entity me;

    async void Start()
    {
        var config = new Config("meadow") { Listen = listen };
        if (seed.Length > 0) config.Seeds.Add(seed);
        node = await Node.JoinAsync(config);
        if (this == null) // It was destroyed meanwhile.
        {
            node.Dispose();
            return;
        }
        me = node.Spawn(new EntityConfig { Kind = "avatar", Interest = 100 });
        Debug.Log("Join me at " + node.Describe().Address);
    }

    void LateUpdate()
    {
        if (me == null) return;
        me.Move(new EntityPose(transform.position, transform.rotation));
        foreach (var happened in node.Poll())
        {
            if (happened.Type == WorldEventType.Appeared) others[happened.Id] = Instantiate(prefab);
            if (happened.Type == WorldEventType.Vanished)
            {
                Destroy(others[happened.Id]);
                others.Remove(happened.Id);
            }
        }
        foreach (var replica in node.Replicas())
        {
            others[replica.Id].transform.SetPositionAndRotation(replica.Pose.Position, replica.Pose.Rotation);
        }
    }

    void OnDestroy() => node?.Dispose();
}
