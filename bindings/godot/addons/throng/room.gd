class_name ThrongRoom
extends RefCounted
## This peer's place in a match or a party, from [method ThrongWorld.create_room] or [method ThrongWorld.join_room].
##
## One member is the host, and puts all reliable messages into one order. When it goes, the oldest member takes over.

## This peer is in the room. It is the room's first signal.
signal entered
## This peer could not enter, or is no longer in the room.
signal closed(status: Throng.Status, error: String)
signal member_joined(peer: String)
## A member has left, or has been [param dropped] because it stopped answering.
signal member_left(peer: String, dropped: bool)
signal host_changed(host: String)
signal received(from: String, name: String, value: Variant)

## Whoever knows it can join.
var id: String
## The room's own, for [member ThrongSync.scene].
var scene: String

var _session: ThrongSession
var _handle: int


## Returns its [code]id[/code], [code]name[/code], [code]host[/code], [code]members[/code] and [code]capacity[/code].
func get_info() -> Dictionary:
	return Throng.fit(ThrongNative.describe_room(_handle), {})


## Returns the members' ids, oldest first.
func get_members() -> PackedStringArray:
	return Throng.fit(ThrongNative.room_members(_handle), PackedStringArray())


## Returns the seconds there and back between any two members, or -1 until that is known.
func get_round_trip(a: String, b: String) -> float:
	return Throng._checked(ThrongNative.room_round_trip(_handle, a, b), -1.0)


## Sends a message to all members, this peer included.
func broadcast(name: String, value: Variant = null, reliable := true) -> Throng.Status:
	return _session.send(ThrongNative.room_broadcast, [_handle], name, value, [reliable])


func send(to: String, name: String, value: Variant = null, reliable := true) -> Throng.Status:
	return _session.send(ThrongNative.room_send, [_handle, to], name, value, [reliable])


func leave() -> void:
	if Throng._outcome(ThrongNative.leave_room(_handle)) == Throng.Status.OK:
		_session.rooms.erase(id)
