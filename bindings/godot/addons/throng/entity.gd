class_name ThrongEntity
extends RefCounted
## An entity that this peer owns, and alone can change. [ThrongSync] and [method ThrongWorld.spawn] make them.

## A peer has called [method ThrongReplica.send].
signal received(from: String, name: String, value: Variant)
## It has passed to another peer, and this object has ended.
signal released(to: String)
## It no longer rides its parent, since this peer has lost sight of that.
signal detached
## It has not become [method is_ready] in 10 s. Those peers are near, and do not answer.
signal view_incomplete(unreachable: PackedStringArray)

## The same on every peer.
var id: String

var _session: ThrongSession
var _handle: int


## Returns its present pose and properties, which do not change afterwards, or null once it has ended.
func get_state() -> ThrongReplica:
	var state: Variant = ThrongNative.describe_entity(_handle)
	if state == null:
		return null
	var replica := ThrongReplica.new()._describe(_session, state)
	replica.listed = false
	return replica


## Whether its view has become whole since it was spawned or teleported: the moment to end a loading screen.
func is_ready() -> bool:
	return ThrongNative.ready(_handle) == true


## Whether it is an operator's persistent entity, which goes back there when it is despawned.
func is_borrowed() -> bool:
	return ThrongNative.borrowed(_handle) == true


## Returns the ids of the entities within its interest, this peer's own included.
func sees() -> PackedStringArray:
	return Throng.fit(ThrongNative.sees(_handle), PackedStringArray())


## Call it every frame: Throng decides what to send.
func move(pose: ThrongPose) -> Throng.Status:
	return Throng._outcome(ThrongNative.move(_handle, ThrongPose._native(pose)))


## The same for a pose that held at a time on the clock of [method ThrongWorld.now].
func move_at(pose: ThrongPose, time: float) -> Throng.Status:
	return Throng._outcome(ThrongNative.move_at(_handle, ThrongPose._native(pose), time))


## Puts it elsewhere, in the same scene or another. Its replicas show no path between.
func teleport(scene: String, pose: ThrongPose) -> Throng.Status:
	return Throng._outcome(ThrongNative.teleport(_handle, scene, ThrongPose._native(pose)))


## Attaches it to another entity, at a pose in that one's own axes. It cannot be moved until [method detach].
func attach(parent_id: String, local: ThrongPose) -> Throng.Status:
	return Throng._outcome(ThrongNative.attach(_handle, parent_id, ThrongPose._native(local)))


func detach() -> Throng.Status:
	return Throng._outcome(ThrongNative.detach(_handle))


func is_attached() -> bool:
	return ThrongNative.parent(_session.node, id) != null


func set_interest(radius: float) -> Throng.Status:
	return Throng._outcome(ThrongNative.set_interest(_handle, radius))


## Changes its share of a short upstream, from 0.01 to 100.
func set_weight(weight: float) -> Throng.Status:
	return Throng._outcome(ThrongNative.set_weight(_handle, weight))


## Changes whether any peer may take it with [method ThrongReplica.claim].
func set_claimable(claimable: bool) -> Throng.Status:
	return Throng._outcome(ThrongNative.set_claimable(_handle, claimable))


## Changes a property: reliable state, of which the latest value wins. Null deletes it.
func set_value(name: String, value: Variant) -> Throng.Status:
	return _session.send(ThrongNative.set_value, [_handle], name, value)


## The same for a property that only some peers are sent, at most 64.
func set_value_for(peers: PackedStringArray, name: String, value: Variant) -> Throng.Status:
	return _session.send(ThrongNative.set_for, [_handle, peers], name, value)


## Gives it up to 16 MiB, such as an avatar, which go only to the peers that call [method ThrongReplica.fetch].
func set_blob(name: String, bytes: PackedByteArray) -> Throng.Status:
	return Throng._outcome(ThrongNative.set_blob(_handle, name, bytes))


## Sends an event to all the peers that see it. An unreliable one waits for nothing, and may be lost.
func emit(name: String, value: Variant = null, reliable := true) -> Throng.Status:
	return _session.send(ThrongNative.emit, [_handle], name, value, [reliable])


## The same for those of them that are within [param radius].
func emit_within(radius: float, name: String, value: Variant = null, reliable := true) -> Throng.Status:
	return _session.send(ThrongNative.emit_within, [_handle, radius], name, value, [reliable])


## Sends a line of chat to the peers that see it.
func say(text: String) -> Throng.Status:
	return Throng._outcome(ThrongNative.say(_handle, text))


## Hands it to a peer that has [member ThrongWorld.accept_gifts].
func give(to: String) -> ThrongResult:
	ThrongNative.give(_handle, to)
	# A call ends with its object, which nothing else may hold once the entity has gone.
	var kept := self
	return await kept._session.outcome_of(["hand-over", id])


func despawn() -> Throng.Status:
	var status := Throng._outcome(ThrongNative.despawn(_handle))
	if status == Throng.Status.OK:
		_session.entities.erase(id)
		_session.unsettled.append(id)
	return status
