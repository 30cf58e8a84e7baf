@tool
@icon("icons/sync.svg")
class_name ThrongSync
extends Node
## Keeps its 2D or 3D parent in step with the peers nearby: its place, its turn and some of its properties.
##
## In a scene that the game adds, it makes an entity once the world is joined, and sends it for as long as the node lasts.
## In one that a [ThrongSpawner] adds, it follows another peer's entity, and frees its parent when that vanishes. So the
## same scene serves for both, and its script reads input only if [member is_mine].

## The owner has called [method emit]. It comes on the owner too, so that one handler shows the effect everywhere.
signal emitted(name: String, value: Variant)
## The owner has called [method say]. It comes on the owner too.
signal said(text: String)
## A peer has called [method send]. It comes only on the owner.
signal received(from: String, name: String, value: Variant)
## One of the owner's properties has changed, listed in [member properties] or not.
signal changed(name: String, value: Variant)
## [member is_mine] has changed, because the entity has changed hands.
signal ownership_changed

const _Body := preload("body.gd")
const _Fields := preload("fields.gd")
const _GROUP := &"_throng_syncs"
# It sends after the game's scripts have run in a frame.
const _PRIORITY := 1000
const _USUAL_INTEREST := 1000.0
const _SETTINGS: Array[String] = [
	"scene", "radius", "hidden", "claimable", "stays_claimable", "lasting", "angle_tolerance", "max_rate", "weight",
]

## The parent's properties to keep in step, such as "health", or a child's, such as "Label:text". Each is sent when it
## changes, under that name. A value of another type than the property has is ignored.
@export var properties: Array[String] = []:
	set(value):
		properties = value
		_fields = null
		update_configuration_warnings()
## Tells a [ThrongSpawner] which scene to make. Empty: the name of the parent's scene file, without ".tscn".
@export var kind := "":
	set(value):
		if _may_change("kind"):
			kind = value
## How far it sees, in pixels or metres. A peer gets replicas only of what its entities see. Set it to 0 for those that
## need not, such as bullets. At most the world's [member ThrongWorld.cell_size].
@export_range(0, 1000, 0.1, "or_greater") var interest := _USUAL_INTEREST:
	set(value):
		if _entity == null or _entity.set_interest(value) == Throng.Status.OK:
			interest = value
## That of its body, which can be seen from that much further.
@export_range(0, 1000, 0.1, "or_greater") var radius := 0.0:
	set(value):
		if _may_change("radius"):
			radius = value
## Entities see only those with the same scene name. A change is a [method teleport].
@export var scene: String:
	get:
		return _scene
	set(value):
		teleport(value)
## It sees and is not seen, as a spectator's camera.
@export var hidden := false:
	set(value):
		if _may_change("hidden"):
			hidden = value
## Empty: the nearest in the tree.
@export var world: ThrongWorld

@export_group("Ownership")
## Any peer may take it with [method claim].
@export var claimable := false:
	set(value):
		if _entity == null or _entity.set_claimable(value) == Throng.Status.OK:
			claimable = value
## And again once it has changed hands, as a ball.
@export var stays_claimable := false:
	set(value):
		if _may_change("stays_claimable"):
			stays_claimable = value
## When its owner goes, a peer that sees it takes over. The node of the one that leaves is freed.
@export var lasting := false:
	set(value):
		if _may_change("lasting"):
			lasting = value

@export_group("Motion")
## How far a replica may stray before a new pose is sent. 0: a pixel in 2D, and 0.1 m in 3D.
@export_range(0, 10, 0.01, "or_greater") var tolerance := 0.0
@export_range(0.2, 45, 0.1, "radians_as_degrees") var angle_tolerance := 0.05
## The most poses to send in a second.
@export_range(1, 120) var max_rate := 20.0
## Its share of a short upstream.
@export_range(0.01, 100, 0.01, "exp") var weight := 1.0:
	set(value):
		if _entity == null or _entity.set_weight(value) == Throng.Status.OK:
			weight = value
## Draws replicas as they were so long ago, which needs no guessing. 0: as they probably are now.
@export_range(0, 1.5, 0.01, "suffix:s") var delay := 0.0

## False while the node follows another peer's entity.
var is_mine: bool:
	get:
		return replica == null and not _inert

## Null unless the node is this peer's, and the world is joined.
var entity: ThrongEntity:
	get:
		if _entity == null and _id.is_empty():
			_spawn()
		return _entity

## Null unless the node follows another peer's entity.
var replica: ThrongReplica

var _entity: ThrongEntity
var _id := ""
var _scene := ""
# What is freed when the entity has gone, if not the parent.
var _root: Node
# It neither sends nor follows: see _own and ThrongSpawner.
var _inert := false
var _session: ThrongSession
var _body: _Body
var _fields: _Fields
# The parent has stood for another peer's entity, so it is not this game's to spawn again.
var _adopted := false
# A spawn that has failed is not tried again in each frame.
var _refused_by: ThrongSession


func _notification(what: int) -> void:
	if Engine.is_editor_hint():
		return
	match what:
		NOTIFICATION_PARENTED:
			_body = _Body.new(get_parent())
			add_to_group(_GROUP)
			process_priority = _PRIORITY
			process_physics_priority = _PRIORITY
			process_mode = PROCESS_MODE_ALWAYS
		NOTIFICATION_READY:
			if replica:
				_show(replica)
			elif _entity:
				_own(_entity)
			_choose_step()
		NOTIFICATION_PROCESS:
			_publish(false)
		NOTIFICATION_PHYSICS_PROCESS:
			_publish(true)
		NOTIFICATION_EXIT_TREE:
			_let_go_unless_moved.call_deferred()
		NOTIFICATION_PREDELETE:
			_let_go()


func _validate_property(property: Dictionary) -> void:
	if property.name == "properties" and Engine.is_editor_hint() and get_parent():
		var choices := ",".join(_Fields.choices(get_parent()))
		property.hint_string = "%d/%d:%s" % [TYPE_STRING, PROPERTY_HINT_ENUM_SUGGESTION, choices]


func _get_configuration_warnings() -> PackedStringArray:
	if not (get_parent() is Node2D or get_parent() is Node3D):
		return ["The parent is neither a Node2D nor a Node3D, so its entity stays at the origin."]
	return _Fields.problems(get_parent(), properties)


## Sends an event to all who see this entity. Only its owner can.
func emit(event: String, value: Variant = null, reliable := true) -> Throng.Status:
	var status := _ready_to_send()
	if status == Throng.Status.OK:
		status = _entity.emit(event, value, reliable)
	# A game can be played before it has joined.
	if status == Throng.Status.OK or status == Throng.Status.STALE:
		emitted.emit(event, value)
	return status


## Sends a line of chat to all who see this entity. Only its owner can.
func say(text: String) -> Throng.Status:
	var status := _ready_to_send()
	if status == Throng.Status.OK:
		status = _entity.say(text)
	if status == Throng.Status.OK:
		said.emit(text)
	return status


## Sends a message to this entity's owner, even if that is this peer.
func send(message: String, value: Variant = null, reliable := true) -> Throng.Status:
	if is_mine and entity == null:
		received.emit("", message, value)
	return world.send(_id, message, value, reliable) if _id else Throng.Status.STALE


## Asks for a [member claimable] entity. The result says whether it is now this peer's.
func claim() -> ThrongResult:
	if replica:
		return await replica.claim()
	return ThrongResult.new()._finish(_ready_to_send(), Throng.error)


## Call it when the parent has jumped, so that its replicas show no path between. It can also change [member scene].
func teleport(to_scene: String = scene) -> Throng.Status:
	if not is_mine:
		return _ready_to_send()
	var status := _entity.teleport(to_scene, _body.read()) if _entity else Throng.Status.OK
	if status == Throng.Status.OK:
		_scene = to_scene
	return status


func _may_change(setting: String) -> bool:
	if _entity:
		Throng._fail(Throng.Status.INVALID, "the %s of %s cannot change once it is in the world" % [setting, get_parent().name])
	return _entity == null


func _kind() -> String:
	if kind:
		return kind
	var file := get_parent().scene_file_path
	return file.get_file().get_basename() if file else String(get_parent().name)


func _find_world() -> ThrongWorld:
	if not is_instance_valid(world):
		world = ThrongWorld._nearest(self) if is_inside_tree() else null
	return world


func _get_fields() -> _Fields:
	if _fields == null:
		_fields = _Fields.new(get_parent(), properties)
	return _fields


func _choose_step() -> void:
	set_process(is_mine and not _body.moves_in_physics())
	set_physics_process(is_mine and _body.moves_in_physics())


func _spawn() -> void:
	if Engine.is_editor_hint() or _adopted or _inert or not is_inside_tree() or not _find_world():
		return
	if not world.is_joined() or world._session == _refused_by:
		return
	_fields = null
	var values := _get_fields().changes()
	for path: String in values.keys():
		if world._session.pack(path, values[path]) is bool:
			values.erase(path)
	var options := {"kind": _kind(), "properties": values}
	options.interest = minf(interest, world.get_info().cell_size) if interest == _USUAL_INTEREST else interest
	options.tolerance = tolerance if tolerance > 0 or not get_parent() is Node2D else 1.0
	for setting in _SETTINGS:
		options[setting] = get(setting)
	_entity = world.spawn(_body.read(), options)
	if _entity:
		_register(_entity.id)
		_entity.received.connect(received.emit)
	else:
		_refused_by = world._session
		push_error("Throng: %s is not in the world" % get_parent().get_path())


func _register(id: String) -> void:
	_id = id
	_session = world._session
	_session.syncs[id] = self


# What is sent next must follow the pose and the properties of this moment.
func _ready_to_send() -> Throng.Status:
	if not is_mine:
		return Throng._fail(Throng.Status.NOT_OWNER, "%s is another peer's" % get_parent().name)
	_publish(Engine.is_in_physics_frame() and _body.moves_in_physics())
	return Throng.Status.OK if _entity else Throng._fail(Throng.Status.STALE, "the world has not been joined")


func _publish(in_physics: bool) -> void:
	if entity == null or not is_inside_tree():
		return
	if _entity.is_attached():
		_body.write(_entity.get_state().pose)
	elif in_physics and world._network == null:
		_entity.move_at(_body.read(), world._time_of_step())
	else:
		_entity.move(_body.read())
	var changes := _get_fields().changes()
	for path: String in changes:
		_entity.set_value(path, changes[path])


func _follow() -> void:
	if replica and is_inside_tree():
		var past := replica.pose_at(world.now() - delay) if delay > 0 else null
		_body.write(past if past else replica.pose)


# A spawner calls _show and _own before the scene is in the tree, and they are called again once it is.
func _show(shown: ThrongReplica) -> void:
	var was_mine := _entity != null
	if shown != replica:
		shown.changed.connect(_apply)
		shown.emitted.connect(emitted.emit)
		shown.said.connect(said.emit)
	replica = shown
	_inert = false
	_entity = null
	if _adopt(shown):
		_body.hold()
		_follow()
		if was_mine:
			ownership_changed.emit()


func _own(owned: ThrongEntity) -> void:
	var state := owned.get_state()
	if state == null:
		return
	# Any peer can make its entity a lasting one and go. That must not give this player a second avatar.
	if owned != _entity and not (lasting or world.accept_gifts or world._session.awaits(["hand-over", owned.id])):
		replica = null
		_inert = true
		if _adopt(state):
			_body.write(state.pose)
		else:
			ready.connect(_own.bind(owned), CONNECT_ONE_SHOT)
		return
	var was_mine := is_mine
	if owned != _entity:
		owned.received.connect(received.emit)
	replica = null
	_entity = owned
	if _adopt(state):
		_body.release(state.pose)
		_get_fields().changes()
		if not was_mine:
			ownership_changed.emit()


func _adopt(state: ThrongReplica) -> bool:
	_adopted = true
	_register(state.id)
	_scene = state.scene
	if not is_inside_tree():
		return false
	for path in state.get_value_names():
		if get_parent().is_node_ready() or not _get_fields().has_setter(path):
			_get_fields().apply(path, state.get_value(path))
		else:
			get_parent().ready.connect(func() -> void: _get_fields().apply(path, state.get_value(path)), CONNECT_ONE_SHOT)
	_choose_step()
	return true


func _apply(path: String, value: Variant) -> void:
	_get_fields().apply(path, value)
	changed.emit(path, value)


# The entity has gone: out of sight, to a peer far away, or by ThrongEntity.despawn.
func _end() -> void:
	_entity = null
	_adopted = true
	_let_go()
	(_root if _root else get_parent()).queue_free()


func _world_left() -> void:
	_entity = null
	if _adopted or lasting:
		_end()
	else:
		_let_go()


func _let_go_unless_moved() -> void:
	if not is_inside_tree() and is_mine:
		_let_go()
		_adopted = false


func _let_go() -> void:
	if _session and _session.syncs.get(_id) == self:
		_session.syncs.erase(_id)
	if _entity:
		_entity.despawn()
	_entity = null
	_id = ""
