extends RefCounted
# Turns the events of one poll into signals. An event is a throng_event of throng.h, without its empty fields.

enum Type {
	APPEARED = 1, VANISHED, CHANGED, EMITTED, RECEIVED, UNDELIVERED, MISSED, VIEW_INCOMPLETE, STATUS_CHANGED, GUARD_REFUSED,
	ACQUIRED, RELEASED, OWNER_CHANGED, HAND_OVER_FAILED, DETACHED, FETCHED, EXPLAINED, ANSWERED,
	CHAT, DELIVERED, PRESENCE_CHANGED, GROUP_RECEIVED, GROUP_MISSED,
	ROOMS_LISTED, ROOM_ENTERED, ROOM_CLOSED, MEMBER_JOINED, MEMBER_LEFT, MEMBER_DROPPED, HOST_CHANGED, ROOM_RECEIVED,
}
enum Scope { PROXIMITY = 1, PRIVATE, IN_GROUP }

var _world: ThrongWorld
var _session: ThrongSession
var _event: Dictionary
var _id: String
var _peer: String
var _name: String


func _init(world: ThrongWorld, session: ThrongSession) -> void:
	_world = world
	_session = session


func deliver(event: Dictionary) -> void:
	_event = event
	_id = event.get("id", "")
	_peer = event.get("peer", "")
	_name = event.get("name", "")
	_of_node()
	_of_calls()
	if _id in _session.replicas:
		_of_replica(_session.replicas[_id])
	if _id in _session.entities:
		_of_entity(_session.entities[_id])
	if event.get("place") in _session.groups:
		_of_group(_session.groups[event.place])
	if event.get("place") in _session.rooms:
		_of_room(_session.rooms[event.place])


func _value() -> Variant:
	return _session.unpack(_name, _event.get("data"))


func _of_node() -> void:
	var status: Throng.Status = _event.get("status", 0)
	var error: String = _event.get("error", "")
	match _event.type:
		Type.APPEARED:
			var replica := _session.add_replica(_event.replica)
			if _id in _session.syncs:
				_session.syncs[_id]._show(replica)
			_world.appeared.emit(replica)
		Type.ACQUIRED:
			var entity := _session.add_entity(_event.entity, _id)
			if _id in _session.syncs:
				_session.syncs[_id]._own(entity)
			_world.acquired.emit(entity, _peer)
			_session.finish(["hand-over", _id], _event, entity)
		Type.RECEIVED when _id.is_empty():
			_world.received.emit(_peer, _name, _value())
		Type.UNDELIVERED when not "number" in _event:
			_world.undelivered.emit(_id if _id else _peer, _name, _value(), status)
		Type.MISSED:
			_world.missed.emit(_event.get("number", 0))
		Type.STATUS_CHANGED:
			_world.online_changed.emit(_event.get("online", false), error)
		Type.GUARD_REFUSED:
			_world.too_fast.emit(_id, _peer)
		Type.CHAT when _event.scope == Scope.PRIVATE:
			_world.whispered.emit(_peer, _event.get("text", ""))
		Type.PRESENCE_CHANGED:
			_world.presence_changed.emit(_peer, _event.get("online", false))


func _of_calls() -> void:
	match _event.type:
		Type.HAND_OVER_FAILED:
			_session.finish(["hand-over", _id], _event)
		Type.FETCHED:
			_session.finish(["fetch", _id, _name], _event, _event.get("data", PackedByteArray()))
		Type.EXPLAINED:
			_session.finish(["explain", _id], _event, _event.text)
		Type.ANSWERED:
			_session.finish(["request", _event.get("number", 0)], _event, null if "status" in _event else _value())
		Type.DELIVERED, Type.UNDELIVERED:
			_session.finish(["whisper", _event.get("number", 0)], _event)
		Type.ROOMS_LISTED:
			_session.finish(["rooms"], _event, _event.get("rooms", []))


func _of_replica(replica: ThrongReplica) -> void:
	match _event.type:
		Type.VANISHED:
			_session.remove_replica(replica, ThrongPose._of_bytes(_event.pose))
			_session.unsettled.append(_id)
			replica.vanished.emit(_event.reason)
			_world.vanished.emit(replica, _event.reason)
		Type.CHANGED:
			if "data" in _event:
				replica._properties[_name] = _event.data
			else:
				replica._properties.erase(_name)
			var value: Variant = _value()
			replica.changed.emit(_name, value)
			_world.changed.emit(replica, _name, value)
		Type.EMITTED:
			replica.emitted_pose = ThrongPose._of_bytes(_event.pose)
			replica.emitted_age = _event.get("age", 0.0)
			var value: Variant = _value()
			replica.emitted.emit(_name, value)
			_world.emitted.emit(replica, _name, value)
		Type.OWNER_CHANGED:
			replica.owner_id = _event.replica.owner
			replica.owner_changed.emit(_peer)
		Type.CHAT:
			replica.said.emit(_event.get("text", ""))
			_world.said.emit(replica, _event.get("text", ""))


func _of_entity(entity: ThrongEntity) -> void:
	match _event.type:
		Type.RECEIVED:
			entity.received.emit(_peer, _name, _value())
		Type.RELEASED:
			_session.entities.erase(_id)
			_session.unsettled.append(_id)
			entity.released.emit(_peer)
			_session.finish(["hand-over", _id], _event)
		Type.DETACHED:
			entity.detached.emit()
		Type.VIEW_INCOMPLETE:
			entity.view_incomplete.emit(PackedStringArray(_event.get("peers", [])))


func _of_group(group: ThrongGroup) -> void:
	match _event.type:
		Type.CHAT:
			group.said.emit(_peer, _event.get("text", ""))
		Type.GROUP_RECEIVED:
			group.received.emit(_peer, _name, _value())
		Type.GROUP_MISSED:
			group.missed.emit(_peer, _event.get("number", 0))


func _of_room(room: ThrongRoom) -> void:
	match _event.type:
		Type.ROOM_ENTERED:
			room.entered.emit()
		Type.ROOM_CLOSED:
			room.leave()
			room.closed.emit(_event.get("status", 0), _event.get("error", ""))
		Type.MEMBER_JOINED:
			room.member_joined.emit(_peer)
		Type.MEMBER_LEFT, Type.MEMBER_DROPPED:
			room.member_left.emit(_peer, _event.type == Type.MEMBER_DROPPED)
		Type.HOST_CHANGED:
			room.host_changed.emit(_peer)
		Type.ROOM_RECEIVED:
			room.received.emit(_peer, _name, _value())
