class_name ThrongReplica
extends RefCounted
## Another peer's entity, as this one sees it. It stays the same object from [signal ThrongWorld.appeared] until it vanishes.

## A property has been set, or with null deleted.
signal changed(name: String, value: Variant)
## Its owner has called [method ThrongEntity.emit]. [member emitted_pose] and [member emitted_age] say where and when.
signal emitted(name: String, value: Variant)
signal said(text: String)
signal owner_changed(from: String)
signal vanished(reason: Throng.Reason)

## The same on every peer.
var id: String
## The id of the peer that owns it.
var owner_id: String
var kind: String
var radius: float
## False once it has vanished. It then keeps its last pose and properties.
var listed := true
## The pose that it had at its latest event.
var emitted_pose: ThrongPose
## The seconds from that event until its signal.
var emitted_age := 0.0

var scene: String:
	get:
		# It can teleport to another scene that this peer sees too.
		var now: Variant = ThrongNative.find_replica(_session.node, id) if listed else null
		return scene if now == null else now.scene

## As it should be drawn in this frame.
var pose: ThrongPose:
	get:
		return ThrongPose._read(_session.poses, _slot) if _slot >= 0 else _last_pose

## That of [member pose], at less cost.
var position: Vector3:
	get:
		if _slot < 0:
			return _last_pose.position
		var numbers := _session.poses
		return Vector3(numbers[_slot], numbers[_slot + 1], numbers[_slot + 2])

var _session: ThrongSession
var _slot := -1
var _last_pose: ThrongPose
var _properties: Dictionary


## Returns a property, or [param default] if that is missing or has another type. See [method Throng.fit].
func get_value(name: String, default: Variant = null) -> Variant:
	return Throng.fit(_session.unpack(name, _properties.get(name)), default)


func get_value_names() -> PackedStringArray:
	return PackedStringArray(_properties.keys())


## Returns the pose that it really had up to 2 s ago, on the clock of [method ThrongWorld.now], or null.
func pose_at(time: float) -> ThrongPose:
	return ThrongPose._of_bytes(ThrongNative.find_replica_at(_session.node, id, time))


## Returns the id of the entity that it is attached to, or an empty string.
func get_parent_id() -> String:
	return Throng.fit(ThrongNative.parent(_session.node, id), "")


## Sends a message to its owner, which gets it as [signal ThrongEntity.received].
func send(name: String, value: Variant = null, reliable := true) -> Throng.Status:
	return _session.send(ThrongNative.send_entity, [_session.node, id], name, value, [reliable])


## Asks for the entity. The result's value is its [ThrongEntity]. With [param predicted], the replica shows that pose at
## once, as when a player kicks a ball.
func claim(predicted: ThrongPose = null) -> ThrongResult:
	ThrongNative.claim(_session.node, id, ThrongPose._native(predicted))
	# A call ends with its object, which nothing else may hold once the entity has gone.
	var kept := self
	return await kept._session.outcome_of(["hand-over", id])


## Returns the size of one of its blobs, or -1.
func get_blob_size(name: String) -> int:
	return Throng.fit(ThrongNative.blob_size(_session.node, id, name), -1)


## Gets one of its blobs. The result's value is a PackedByteArray.
func fetch(name: String) -> ThrongResult:
	ThrongNative.fetch(_session.node, id, name)
	var kept := self
	return await kept._session.outcome_of(["fetch", id, name])


func _describe(session: ThrongSession, state: Dictionary) -> ThrongReplica:
	_session = session
	id = state.id
	owner_id = state.owner
	kind = state.kind
	scene = state.scene
	radius = state.radius
	_last_pose = ThrongPose._of_bytes(state.pose)
	_properties = state.properties
	return self


func _unlist(last: ThrongPose) -> void:
	_last_pose = last
	_slot = -1
	listed = false
