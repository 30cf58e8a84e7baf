class_name Throng
extends Object
## What all of Throng's classes share: statuses, ids and values.
##
## Start with [ThrongWorld], [ThrongSync] and [ThrongSpawner].
## [br][br]
## A [b]value[/b] is null, a bool, an int, a float, a String, a PackedByteArray, a Vector2, Vector2i, Vector3, Vector3i,
## Quaternion or Color, or an array or a dictionary of those. It is the same as a typed property in Go, C and C#. Other
## peers can send any of them under any name, so check a value with [method fit] before you rely on its type.

## How a call went. Only [constant OK] is zero. [member error] says more.
enum Status {
	OK,
	INCOMPLETE,
	STALE,  ## The world has not been joined, or the entity, room or group has ended.
	INVALID,  ## A value makes no sense.
	TOO_LARGE,  ## A value is beyond one of the limits.
	BUSY,  ## Too much is already on its way. The same call may succeed later.
	CLOSED,  ## The world, room or group has been left.
	NOT_OWNER,  ## The entity is another peer's.
	NOT_FOUND,  ## There is no such entity, blob, room, member or service.
	WRONG_TYPE,
	UNREACHABLE,  ## A seed or a peer did not answer.
	REFUSED,  ## A peer has said no.
	FULL,  ## The room has no place left.
	FAILED,  ## An operator could not carry out the request.
	VERSION,  ## A seed runs another version of the game.
	WORLD,  ## A seed belongs to another world.
	TICKET,  ## A closed world does not admit this ticket.
	BANNED,  ## The same, and no new ticket would help.
	NOT_OPEN_YET,  ## The world lets no player in until its operators are up.
	KEY_IN_USE,  ## Another running game has the same key file.
	SYSTEM,  ## The operating system has said no, as to a port that is taken.
	INTERNAL,  ## A fault in Throng.
}

## Why a replica has vanished.
enum Reason {
	OUT_OF_RANGE = 1,  ## None of this peer's entities sees it any more.
	DESPAWNED,
	OWNER_LOST,  ## Its owner stopped answering. It appears again if that comes back.
	OWNER_LEFT,
	OWNED,  ## It has become this peer's own.
}

## What stands between a peer and the rest of its world.
enum Nat { UNKNOWN, NONE, FIREWALL, FULL_CONE, PORT_RESTRICTED, SYMMETRIC, NO_UDP }

# A game can do nothing about these at run time, so they go to the debugger too.
const _MISTAKES: Array[Status] = [Status.INVALID, Status.TOO_LARGE, Status.INTERNAL]

## Why the last call that failed did so, in words.
static var error := ""


## Returns [param value] if it has the type of [param default], and otherwise [param default]. An int passes as a float,
## and an array as a packed or typed one if all its items do. If [param default] is null, any value passes.
static func fit(value: Variant, default: Variant) -> Variant:
	var wanted := typeof(default)
	if wanted == TYPE_NIL:
		return value
	if value is Array and wanted >= TYPE_ARRAY and wanted != TYPE_PACKED_BYTE_ARRAY:
		return _fit_items(value, default)
	if value is Dictionary and wanted == TYPE_DICTIONARY:
		return _fit_entries(value, default)
	return type_convert(value, wanted) if _passes(value, wanted) else default


## Returns the id of a peer with this [member ThrongWorld.key_file], which a login service needs to issue its ticket.
static func key_file_id(key_file: String) -> String:
	return _checked(ThrongNative.key_file_id(ProjectSettings.globalize_path(key_file)), "")


## Returns a peer's or an entity's id as the bytes that Go, C and C# put into a value.
static func id_to_bytes(id: String) -> PackedByteArray:
	var bytes: Variant = ThrongNative.parse_entity(id) if "-" in id else ThrongNative.parse_peer(id)
	return _checked(bytes, PackedByteArray())


## Undoes [method id_to_bytes]. Bytes that are no id give an empty string.
static func id_from_bytes(bytes: PackedByteArray) -> String:
	return fit(ThrongNative.format_peer(bytes) if bytes.size() == 32 else ThrongNative.format_entity(bytes), "")


# How the last native call went.
static func _outcome(_result: Variant = null) -> Status:
	var status: Status = ThrongNative.status()
	if status == Status.STALE:
		return _fail(status, "the world has not been joined, or what was called has ended")
	return status if status == Status.OK else _fail(status, ThrongNative.error())


static func _fail(status: Status, message: String) -> Status:
	error = message
	if status in _MISTAKES:
		push_error("Throng: " + error)
	return status


static func _checked(result: Variant, otherwise: Variant) -> Variant:
	return result if _outcome() == Status.OK else otherwise


static func _passes(value: Variant, wanted: int) -> bool:
	match typeof(value):
		wanted:
			return true
		TYPE_INT:
			return wanted == TYPE_FLOAT
		TYPE_STRING:
			return wanted == TYPE_STRING_NAME or wanted == TYPE_NODE_PATH
	return false


static func _fit_items(items: Array, default: Variant) -> Variant:
	var fitted: Variant = default.duplicate()
	fitted.resize(1)
	var wanted: int = fitted.get_typed_builtin() if fitted is Array else typeof(fitted[0])
	fitted.clear()
	for item: Variant in items:
		var empty: Variant = type_convert([], wanted) if wanted > TYPE_ARRAY and item is Array else null
		var inner: Variant = fit(item, empty)
		if wanted != TYPE_NIL and not _passes(inner, wanted) or empty != null and inner.size() != item.size():
			return default
		fitted.append(inner if wanted == TYPE_NIL else type_convert(inner, wanted))
	return fitted


static func _fit_entries(entries: Dictionary, default: Variant) -> Variant:
	# Dictionaries have types from Godot 4.4 on.
	if Engine.get_version_info().hex < 0x040400 or not default.is_typed():
		return entries
	var fitted: Variant = default.duplicate()
	fitted.clear()
	var keys: int = fitted.get_typed_key_builtin()
	var values: int = fitted.get_typed_value_builtin()
	for key: Variant in entries:
		if keys != TYPE_NIL and not _passes(key, keys) or values != TYPE_NIL and not _passes(entries[key], values):
			return default
	fitted.assign(entries)
	return fitted
