@tool
@icon("icons/spawner.svg")
class_name ThrongSpawner
extends Node
## Makes a scene for each of the other peers' entities that comes into sight, by its kind.
##
## The scene's [ThrongSync] then moves it, and frees it when the entity vanishes. One that has none is given one.

## A scene has been added. [method ThrongWorld.find_sync] finds it again.
signal spawned(node: Node, sync: ThrongSync)

## Each stands for the [member ThrongSync.kind] that it has, or else for its file's name. Other kinds are left to the game.
@export var scenes: Array[PackedScene] = []:
	set(value):
		scenes = value
		update_configuration_warnings()
## Where the scenes go. Empty: this node's parent.
@export var container: Node
## Empty: the nearest in the tree.
@export var world: ThrongWorld

var _by_kind := {}
var _indexed: Array[PackedScene] = []


func _notification(what: int) -> void:
	if what == NOTIFICATION_READY and not Engine.is_editor_hint():
		# The parent takes no children while it is getting ready.
		_listen.call_deferred()


func _get_configuration_warnings() -> PackedStringArray:
	return PackedStringArray([] if scenes.any(is_instance_valid) else ["Add the scenes that other players' entities should have."])


func _listen() -> void:
	if world == null and is_inside_tree():
		world = ThrongWorld._nearest(self)
	if world == null:
		push_error("Throng: a ThrongSpawner needs a ThrongWorld in the tree")
		return
	world.appeared.connect(_make.bind(null))
	world.acquired.connect(func(entity: ThrongEntity, _from: String) -> void: _make(entity.get_state(), entity))
	for replica in world.get_replicas():
		_make(replica, null)


func _make(state: ThrongReplica, entity: ThrongEntity) -> void:
	if state == null or not is_inside_tree() or not world.is_joined() or world.find_sync(state.id):
		return
	var packed := _scene_for(state.kind)
	if packed == null:
		return
	var node := packed.instantiate()
	var sync := _sync_of(node)
	sync.world = world
	if entity:
		sync._own(entity)
	else:
		sync._show(state)
	(container if container else get_parent()).add_child(node)
	spawned.emit(node, sync)


func _scene_for(kind: String) -> PackedScene:
	if _indexed != scenes:
		_indexed = scenes.duplicate()
		_by_kind.clear()
		for packed: PackedScene in scenes.filter(is_instance_valid):
			var sample := packed.instantiate()
			_by_kind[_sync_of(sample)._kind()] = packed
			sample.free()
	return _by_kind.get(kind)


static func _sync_of(node: Node) -> ThrongSync:
	for child in node.get_children():
		if child is ThrongSync:
			return child
	var added := ThrongSync.new()
	node.add_child(added)
	return added
