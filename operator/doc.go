// Package operator is for a studio that runs a world: it says who gets in, keeps what outlasts the players, decides what
// they cannot be trusted to, and shows how the world is doing. A world works with none of it.
//
// An [Authority] signs the tickets and bans of a closed world.
//
// [Attach] makes an [Operator] of any facade.Node, on real sockets or on a sim.Network, whose clock it then uses. An
// operator has a store of persistent entities, values and tasks. These change only in transactions: a [Service] runs one
// for a player's facade.Request, a [TaskHandler] when a [Task] is due, and [Operator.Update] for the studio's own code.
// Transactions run one at a time, and take effect whole or not at all.
//
// [ServeAdmin] gives a seed or an operator its metrics, health check, status and backups. [LoadSettings] and
// [Settings.Run] put all of this together from a throng.toml, as "throng operator run" does.
//
// It may import gateway, facade and the engine parts, and reaches into its node through internal/harness.
package operator
