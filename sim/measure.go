package sim

// A Measure is one figure of a run. The simulator knows where every entity truly is, and asks each node only what a
// game could ask.
//
// # Method
//
// Nodes are sampled at seeded random instants, 250 ms apart on average, or 1 s above 500 peers. Fixed instants would
// lock to a trace's own rhythm. Each node is held to the truth of the instant at which it is asked. Waits, traffic and
// links are checked every 50 ms. A run goes on for up to 20 s past its end to let open waits finish, and measures
// nothing else then. Quantiles are by nearest rank, and may be up to 0.1% too high.
//
// B is visible to A when their true distance is at most A's range: its interest plus B's radius. A pair counts once
// both have been there for the scenario's grace. That is 3 s by default, 5 s in the scenario "crowd", and at least 10 s
// if either is slow. A pair across a partition counts in no measure until 15 s after the heal. A player is there from
// the time at which the scenario has it spawn, so one whose Join is slow or fails counts as missing.
//
// Awareness and surplus count every pair in every sample. In a run of one process, errors are taken from at most about
// 50,000 replicas in a sample, at nodes that take turns. The delays until a pair is seen are timed at no more than 256
// nodes.
//
// Read awareness together with surplus, since listing everyone would score 1. Read it with flicker and events_skipped
// too, since a replica that vanishes for a moment costs it little.
//
// # What players see
//
//   - awareness: the share of visible pairs in which A's node lists B.
//   - awareness_punchable: the same among the pairs that need no relay. One of the two is public, or neither is behind
//     [Symmetric], [NoUDP] or [ProxyOnly]. Only in runs with NATs.
//   - full_awareness: the share of entity samples that miss nobody, which is the awareness rate of Rueda et al. An
//     entity is sampled once its own grace is over.
//   - missing_peak: the most missing pairs in one sample, summed over all entities.
//   - surplus: the share of listed replicas that are beyond 1.5 times the range, or overdue. A replica is overdue 1 s
//     after a despawn or a close, and 8 s after a crash. So is all that a node lists 1 s after its own entity went.
//   - flicker: the times that a replica vanished while both entities were there, on one side of any partition, and
//     within 0.9 of the range.
//   - events_skipped: the reliable events that a watcher in that state never got, or got twice or out of order. A
//     watcher lists the sender at the Emit, or has lost it in a flicker. It is 0 if the scenario has no events.
//   - visible_mean: the visible entities in an entity sample.
//   - error_mean, error_p99: the distance from the listed position to the true one, over the visible pairs that are
//     listed.
//   - near_error_mean: error_mean over each entity's 16 nearest.
//
// # Waits
//
//   - first_view_p50_s, first_view_p99_s: from a spawn until the node lists 99% of the entities that were visible then
//     and still are, with no grace. Empty views are left out. So are those of entities that went within their grace
//     with their view unfilled.
//   - view_at_ready_p05: the share of those same entities that a node lists when Ready comes true, at the 5th
//     percentile. An entity that is still not ready at the end scores 0.
//   - awareness_delay_p99_s: from when a visible pair begins to count until it is listed. That is 0 if it already is,
//     and infinite if the two part unlisted. Pairs that already count when measuring starts are left out.
//   - awareness_delay_mean_s: the mean of those times. A pair that parts unlisted counts until it parts.
//   - response_mean_s: from sending a packet until its acknowledgement, less the time for which the receiver held that
//     back.
//
// # Ages
//
// event_age_p99_s and value_age_p99_s run from an Emit or a Set until the Poll that shows it, or shows a later value of
// the same name. Nodes are polled every 50 ms, which is part of the age. An Emit that returns ErrBusy is tried again
// each frame, and ages from the first try. The values are those of a scenario's table "values", and its turn_bytes if
// that is 8 or more.
//
// A value or an event is due at every peer whose pair with the sender counts and is within 0.9 of the range, whether or
// not that peer lists the sender. If it has not shown after 20 s, its age is infinite, so losing it never improves the
// figure. Its age is also infinite if the two part more than 3 s after it was sent, and it does not show while the
// replica is still listed. A pair that parts sooner is left out, but an event counts as skipped as soon as a later one
// shows.
//
// # After a crash
//
// These are only in runs that have one.
//
//   - first_view_after_crash_p50_s, first_view_after_crash_max_s: the first views of spawns in the 10 s after the
//     crash.
//   - awareness_after_crash, surplus_after_crash, error_mean_after_crash: those measures from 10 s after the crash to
//     the end.
//   - awareness_after_crash_min, error_mean_after_crash_max: the worst single sample in that time.
//
// # Slow players
//
// These are only in runs with players that have 16,000 B/s up or less.
//
//   - first_view_slow_p50_s, first_view_slow_p99_s: their first views, which the other first_view measures leave out.
//   - error_mean_of_slow, error_mean_of_rest: error_mean over the pairs in which the one seen is slow, and is not.
//   - links_peak_slow: the most open links at one slow peer.
//
// # Traffic
//
// Bytes are counted at the IP level, with acknowledgements and handshakes, before any queue or loss. On the real
// network they are counted at the socket. The peers include the seed and the volunteers, and the players do not.
//
//   - up_mean, down_mean: the bytes sent and received, per second that a peer is present.
//   - up_mean_last_60s, up_mean_last_30s: up_mean over the end of the run.
//   - player_up_mean, player_down_mean: up_mean and down_mean of the players alone.
//   - seed_up_mean: the up_mean of the world's seed.
//   - up_mean_busiest: the highest up_mean of one player that stayed for 5 s.
//   - machine_up_busiest: the same of any machine, which may be the seed or a server.
//   - up_peak: the busiest second of the busiest peer, in a sliding window.
//   - budget_peak, budget_peak_5s: the highest ratio of what a peer sent to its own Upstream, in a sliding second and
//     in a sliding 5 s.
//   - links_peak: the most open links at one peer.
//
// # Parts that only Throng has
//
// These are NaN for any other [Method]. So is view_at_ready_p05, since such a method does not say when it is ready.
//
//   - up_by_class: a group that splits up_mean into updates, forwarding, interest (all that subscribes or introduces),
//     dht, links and chat.
//   - tier_share: a group with the share of entity time in the tiers cell, bounded and gossip.
//   - interest_busiest: interest bytes a second over the last 60 s, at the peer that sends most.
//   - interest_per_neighbour: all peers' interest bytes a second over the last 60 s, per visible pair.
//   - cell_inserts_per_s, cell_inserts_per_s_last_60s: inserts at all cell servers, copies included.
//   - cell_queries_peak: the most subscriptions, renewals and gossip queries that came to one server in one period of
//     1 s, answered or not. It includes the unmeasured start of a run.
//   - crowd_answers_peak: the most gossip queries that a node answered in any period, for its cells or for its regions.
//     It includes the unmeasured start too.
//   - region_merges, region_splits: counts for the whole world.
//   - rejected: the messages that nodes dropped as malformed or out of place.
//
// # The machine
//
// All but steps_skipped are only in runs on real sockets.
//
//   - steps_skipped, samples_skipped: the steps and samples that a real run was too late for. If there are many, it has
//     measured the machine.
//   - cpu_cores, cpu_per_peer: the processor time of the processes that hold the players, measuring included. The first
//     is in cores, and the second in ms a second for each peer that is present.
//   - cpu_busiest_worker: the highest share of its cores that a worker used. Only from [RunLoader].
//
// # Output
//
// Two values are special. There is nothing to measure of first views, for one, where all players spawn beforehand.
//
//	Value                    Table  JSON        Go
//	A wait that never ended  never  "Infinity"  +Inf
//	Nothing to measure       -      null        NaN
//
// The JSON of a [Result] has each measure under its key, and a group as an object. It also has the run's scenario,
// method, setup (in words), interest, im, nat, network ("virtual" or "real"), seed, peers, duration_s, measure_from_s,
// delay_s, jitter_s and loss. Where they apply, it has title, upstream, seed_upstream, slow, volunteers, neighbours,
// crash, partial and workers.
type Measure struct {
	// Key has a dot if the measure is part of a group, as up_by_class.dht is.
	Key string
	// Value is +Inf for a wait that never ended, and NaN if there was nothing to measure.
	Value float64
	// Unit is empty for a share from 0 to 1.
	Unit string
}
