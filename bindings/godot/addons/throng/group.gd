class_name ThrongGroup
extends RefCounted
## This peer's membership of a chat channel that spans scenes, from [method ThrongWorld.join_group].

signal said(from: String, text: String)
signal received(from: String, name: String, value: Variant)
## So many of a member's messages will not come.
signal missed(from: String, count: int)

var group_name: String

var _session: ThrongSession
var _handle: int


func say(text: String) -> Throng.Status:
	return Throng._outcome(ThrongNative.group_say(_handle, text))


func send(name: String, value: Variant = null) -> Throng.Status:
	return _session.send(ThrongNative.group_send, [_handle], name, value)


func leave() -> void:
	if Throng._outcome(ThrongNative.leave_group(_handle)) == Throng.Status.OK:
		_session.groups.erase(group_name)
