using System;
using System.Runtime.CompilerServices;
using Throng;

/// <summary>Each test ends at its first failure, with an exception.</summary>
static class Program
{
    static void Main(string[] args)
    {
        switch (args[0])
        {
            case "guest": Guest.Run(args[1]); break;
            case "stories": Stories.Run(); break;
            case "garbage": Load.CountGarbage(); break;
            case "stress": Load.CollectBesideCalls(); break;
            case "cost": Load.TimeReplicas(); break;
            default: throw new ArgumentException(args[0]);
        }
    }

    internal static void Check(bool holds, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        if (!holds) throw new InvalidOperationException($"{file}:{line}");
    }

    internal static void Fails(Status status, Action call, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        try
        {
            call();
        }
        catch (ThrongException e) when (e.Status == status && e.Message.Length > 0)
        {
            return;
        }
        Check(false, file, line);
    }

    internal static T Read<T>(Value value)
    {
        Check(value.TryRead(out T read));
        return read;
    }
}
