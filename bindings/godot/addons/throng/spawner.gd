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
## The most scenes for the entities of one peer, and of all. Any more get none.
@export var most_per_peer := 512
@export var most := 4096
## Where the scenes go. Empty: this node's parent.
@export var container: Node
## Empty: the nearest in the tree.
@export var world: ThrongWorld

var _by_kind := {}
# The scenes that are in the tree, by the peer that they came from.
var _counts := {}
var _count := 0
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
	if _count >= most or _counts.get(state.owner_id, 0) >= most_per_peer:
		push_warning("Throng: %s has made the most scenes that it may" % name)
		return
	var node := packed.instantiate()
	var sync := _sync_of(node)
	node.tree_entered.connect(_tally.bind(state.owner_id, 1))
	node.tree_exited.connect(_tally.bind(state.owner_id, -1))
	sync._root = node
	sync.world = world
	if entity:
		sync._own(entity)
	else:
		sync._show(state)
	(container if container else get_parent()).add_child(node)
	spawned.emit(node, sync)


func _tally(peer: String, change: int) -> void:
	_count += change
	_counts[peer] = _counts.get(peer, 0) + change
	if _counts[peer] == 0:
		_counts.erase(peer)


func _scene_for(kind: String) -> PackedScene:
	if _indexed != scenes:
		_indexed = scenes.duplicate()
		_by_kind.clear()
		for packed: PackedScene in scenes.filter(is_instance_valid):
			var sample := packed.instantiate()
			var its_kind := _sync_of(sample)._kind()
			if _by_kind.get_or_add(its_kind, packed) != packed:
				push_error('Throng: two scenes of %s have the kind "%s". Give their ThrongSync nodes different ones.' % [name, its_kind])
			sample.free()
	return _by_kind.get(kind)


# The one nearest to the root follows the entity. Any others are entities of their own at its owner, and must not spawn here.
static func _sync_of(node: Node) -> ThrongSync:
	var found: ThrongSync = null
	var nodes := node.get_children()
	for inner in nodes:
		nodes.append_array(inner.get_children())
		if inner is ThrongSync:
			inner._inert = found != null
			found = found if found else inner
	if found == null:
		found = ThrongSync.new()
		node.add_child(found)
	return found
