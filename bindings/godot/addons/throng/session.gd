class_name ThrongSession
extends RefCounted
## A part of [ThrongWorld] that games do not use: all that it holds from joining until leaving.

const _ID_SIZE := 48

var node := 0
var untyped := PackedStringArray()
# By their ids, or a group by its name.
var replicas := {}
var entities := {}
var syncs := {}
var rooms := {}
var groups := {}
# Entities that have ended or changed hands in this poll, and may be back before it is over.
var unsettled := PackedStringArray()
# The numbers of all replicas' poses in this frame.
var poses := PackedFloat64Array()

var _frame_ids := PackedByteArray()
var _ids_by_bytes := {}
var _awaited := {}


# Returns a value's bytes. Null is no data, and false an error that has been reported.
func pack(name: String, value: Variant) -> Variant:
	if value == null or name in untyped:
		return value
	var bytes: Variant = ThrongNative.encode(value)
	if bytes == null:
		Throng._fail(Throng.Status.INVALID, 'the value of "%s": %s' % [name, ThrongNative.error()])
	return false if bytes == null else bytes


func unpack(name: String, bytes: Variant) -> Variant:
	return bytes if bytes == null or name in untyped else ThrongNative.decode(bytes)


# Calls a native method that takes a name and a value between its other arguments.
func send(method: Callable, before: Array, name: String, value: Variant, after := []) -> Throng.Status:
	var bytes: Variant = pack(name, value)
	if bytes is bool and not name in untyped:
		return Throng.Status.INVALID
	return Throng._outcome(method.callv(before + [name, bytes] + after))


# Waits for the event that ends the last native call, unless that has failed at once.
func outcome_of(key: Array) -> ThrongResult:
	var status := Throng._outcome()
	if status != Throng.Status.OK:
		return ThrongResult.new()._finish(status, Throng.error)
	var result: ThrongResult = _awaited.get_or_add(key, ThrongResult.new())
	await result._finished
	return result


func awaits(key: Array) -> bool:
	return key in _awaited


func finish(key: Array, event: Dictionary, value: Variant = null) -> void:
	var result: ThrongResult = _awaited.get(key)
	if _awaited.erase(key):
		result._finish(event.get("status", 0), event.get("error", ""), value)


func add_entity(handle: int, id: String) -> ThrongEntity:
	var entity := ThrongEntity.new()
	entity._session = self
	entity._handle = handle
	entity.id = id
	entities[id] = entity
	return entity


func add_replica(state: Dictionary) -> ThrongReplica:
	var replica := ThrongReplica.new()._describe(self, state)
	replicas[replica.id] = replica
	_ids_by_bytes[ThrongNative.parse_entity(replica.id)] = replica.id
	_frame_ids.clear()
	return replica


func remove_replica(replica: ThrongReplica, last: ThrongPose) -> void:
	replica._unlist(last)
	replicas.erase(replica.id)
	_ids_by_bytes.erase(ThrongNative.parse_entity(replica.id))


func add_room(handle: Variant) -> ThrongRoom:
	if Throng._outcome() != Throng.Status.OK:
		return null
	var room := ThrongRoom.new()
	room._session = self
	room._handle = handle
	var info := room.get_info()
	room.id = info.id
	room.scene = info.scene
	rooms[room.id] = room
	return room


func read_poses() -> void:
	var frame: Variant = ThrongNative.replicas(node, replicas.size())
	if frame == null:
		return
	poses = frame[1].to_float64_array()
	if frame[0] != _frame_ids:
		_frame_ids = frame[0]
		for start in range(0, _frame_ids.size(), _ID_SIZE):
			@warning_ignore("integer_division")
			replicas[_ids_by_bytes[_frame_ids.slice(start, start + _ID_SIZE)]]._slot = start / _ID_SIZE * ThrongPose._NUMBERS


# What is in the tables points back here, so they are emptied by hand.
func close() -> void:
	ThrongNative.close(node)
	node = 0
	for table: Dictionary in [replicas, entities, syncs, rooms, groups]:
		table.clear()
	for key: Array in _awaited.keys():
		finish(key, {"status": Throng.Status.CLOSED, "error": "the world has been left"})
