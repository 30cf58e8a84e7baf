@icon("icons/world.svg")
class_name ThrongWorld
extends Node
## This game's place in a world that its players' machines keep in step, with no server.
##
## Call [method host] in one game and [method join] in the others. Then each [ThrongSync] sends its parent to the peers
## nearby, and a [ThrongSpawner] makes scenes for theirs. The world is left when this node leaves the tree, so make it
## an autoload if it should outlast a change of scene.
## [codeblock]
## func _ready():
##     if await $ThrongWorld.host("127.0.0.1:4700") != OK:
##         await $ThrongWorld.join("127.0.0.1:4700")
## [/codeblock]

signal joined
signal left
## This peer has lost all the others, or has found them again. It keeps trying by itself.
signal online_changed(online: bool, error: String)
## Another peer's entity has come into sight, with all its properties.
signal appeared(replica: ThrongReplica)
signal vanished(replica: ThrongReplica, reason: Throng.Reason)
## A replica's property has been set, or with null deleted.
signal changed(replica: ThrongReplica, name: String, value: Variant)
signal emitted(replica: ThrongReplica, name: String, value: Variant)
## A line of chat from a replica. It is another player's words, so do not show it as BBCode.
signal said(replica: ThrongReplica, text: String)
signal whispered(from: String, text: String)
## A peer has called [method send].
signal received(from: String, name: String, value: Variant)
## A message to a peer or an entity was given up.
signal undelivered(to: String, name: String, value: Variant, status: Throng.Status)
## An entity has become this peer's: claimed, given or inherited.
signal acquired(entity: ThrongEntity, from: String)
## See [method watch_presence].
signal presence_changed(peer: String, online: bool)
## A replica has broken the [member speed_limit]. Loss can cause that too, so count several before accusing anyone.
signal too_fast(id: String, owner_id: String)
## So many events were lost, because this game stood still or a peer was out of touch.
signal missed(count: int)

const _Events := preload("events.gd")
const _GROUP := &"_throng_worlds"
# The world polls before any script runs in a frame.
const _PRIORITY := -1000
const _SETTINGS: Array[StringName] = [
	&"version", &"compatible_versions", &"cell_size", &"speed_limit", &"accept_gifts", &"upstream", &"downstream",
	&"decline_serving", &"relay_only", &"port_mapping", &"lan", &"authority", &"ticket", &"operators",
	&"lag_delay", &"lag_jitter", &"lag_loss",
]
const _SPAWN_OPTIONS := {
	"scene": "", "kind": "", "radius": 0.0, "interest": 0.0, "tolerance": 0.0, "angle_tolerance": 0.0, "max_rate": 0.0,
	"weight": 0.0, "hidden": false, "claimable": false, "stays_claimable": false, "lasting": false, "properties": {},
}

## Peers of different worlds never meet. Empty: the project's name.
@export var world_name := ""
## The game's own. A peer with another is refused, unless each lists the other's in [member compatible_versions].
@export var version := ""
## "1.*" stands for all that start with "1.".
@export var compatible_versions := PackedStringArray()
## The largest interest. In a wide world, make it about four times the usual one. The host sets it (0: 1,000), and others adopt it.
@export_range(0, 10000, 1, "or_greater") var cell_size := 0.0
## Replicas that go faster than so many units a second stand still. 0: no limit.
@export_range(0, 1000, 0.1, "or_greater") var speed_limit := 0.0
## Lets other peers hand this one entities with [method ThrongEntity.give].
@export var accept_gifts := false
## The names of properties, events, messages and services whose data is a plain PackedByteArray, as a Go peer sends when
## it uses no typed property.
@export var untyped := PackedStringArray()

@export_group("Connection")
## The most bytes to send in a second. 0: 125,000. -1: no limit.
@export var upstream := 0
## What peers are asked to keep within together. 0: 1,250,000.
@export var downstream := 0
## Does no work for others, as on a metered connection.
@export var decline_serving := false
## Sends everything through a seed, so that no other peer learns this one's address.
@export var relay_only := false
## Asks the router to forward this peer's port.
@export var port_mapping := false
## Finds peers on the local network. [method host] then starts the world only if there are none.
@export var lan := false
## Such as "user://peers". It remembers peers, so that the game gets in next time even if every seed is down.
@export var peer_file := ""
## Such as "user://cache". It keeps operators' static entities, so that the next run fetches only what has changed.
@export var cache_file := ""

@export_group("Identity")
## Such as "user://player.key". It keeps this peer's id from run to run. Two running games must not share one.
@export var key_file := ""
## The public key of a closed world's authority.
@export var authority := ""
## Where a peer of a closed world keeps the bans.
@export var ban_file := ""
## The ids of the peers that may answer requests. In a closed world, none means any of its operators.
@export var operators := PackedStringArray()

@export_group("Testing")
## Added to each packet that this peer sends.
@export_range(0, 1, 0.001, "suffix:s") var lag_delay := 0.0
@export_range(0, 1, 0.001, "suffix:s") var lag_jitter := 0.0
@export_range(0, 0.99, 0.01) var lag_loss := 0.0
## Writes what Throng does to standard error.
@export var verbose := false

## This peer's ticket to a closed world. Set it before joining, and again before it expires.
var ticket := "":
	set(value):
		if not is_joined() or Throng._outcome(ThrongNative.renew_ticket(_session.node, value)) == Throng.Status.OK:
			ticket = value

## This peer's id, or an empty string until it has joined.
var id := ""
## Why the last [method host] or [method join] failed.
var error := ""

var _session := ThrongSession.new()
var _network: ThrongNetwork
var _joining := 0
var _joining_result: ThrongResult
var _polling := false
var _step_time := 0.0
var _step_frame := 0


# Not _init, _process and _exit_tree, which a game's own subclass would replace.
func _notification(what: int) -> void:
	match what:
		NOTIFICATION_ENTER_TREE:
			add_to_group(_GROUP)
			process_mode = PROCESS_MODE_ALWAYS
			process_priority = _PRIORITY
		NOTIFICATION_READY:
			set_process(true)
		NOTIFICATION_PROCESS:
			# Either may run a game's code, which may free this node.
			if _joining != 0:
				_finish_joining()
			else:
				poll()
		NOTIFICATION_EXIT_TREE, NOTIFICATION_PREDELETE:
			leave()


## Starts the world, and listens at a host:port that others can [method join]. ":4700" is every interface.
## If the port is taken, the result is [constant Throng.SYSTEM].
func host(listen := "") -> Throng.Status:
	return await _start(listen, [])


## Enters the world through a peer: a host:port or the URL of a peer list, or an array of them. It takes at most 10 s.
## If the result is not OK, [member error] says why.
func join(seeds: Variant, listen := "") -> Throng.Status:
	var list := PackedStringArray([seeds] if seeds is String else seeds)
	if list.is_empty():
		return _failed(Throng.Status.INVALID, "there is no seed to join through")
	# A game that stays on one machine has no reason to listen on its network, or to wake its firewall.
	if listen.is_empty() and Array(list).all(func(address: String) -> bool: return address.begins_with("127.")):
		listen = "127.0.0.1:0"
	return await _start(listen, list)


## Leaves the world, or gives up joining it. It waits up to 2 s for the peers to hear of that.
func leave() -> void:
	if _joining != 0:
		ThrongNative.join_cancel(_joining)
		_joining = 0
		_joining_result._finish(Throng.Status.CLOSED, "the world has been left")
	if not is_joined():
		return
	var session := _session
	var replicas := session.replicas.values()
	var syncs := session.syncs.values()
	for replica: ThrongReplica in replicas:
		replica._unlist(replica.pose)
	_session = ThrongSession.new()
	id = ""
	session.close()
	_network = null
	for sync: ThrongSync in syncs:
		sync._world_left()
	for replica: ThrongReplica in replicas:
		replica.vanished.emit(Throng.Reason.OUT_OF_RANGE)
		vanished.emit(replica, Throng.Reason.OUT_OF_RANGE)
	left.emit()


func is_joined() -> bool:
	return _session.node != 0


## Emits the signals of all that has happened, and moves the replicas. The node does so itself in each frame.
func poll() -> void:
	if _polling or not is_joined():
		return
	_polling = true
	var session := _session
	var events := _Events.new(self, session)
	for event: Dictionary in ThrongNative.poll(session.node):
		if session == _session:
			events.deliver(event)
	session.read_poses()
	for ended in session.unsettled:
		if ended in session.syncs and not ended in session.replicas and not ended in session.entities:
			session.syncs[ended]._end()
	session.unsettled.clear()
	for sync: ThrongSync in session.syncs.values():
		sync._follow()
	_polling = false


## This peer's own clock in seconds, for [method ThrongReplica.pose_at] and [method ThrongEntity.move_at].
func now() -> float:
	return Throng.fit(ThrongNative.now(_session.node), 0.0)


## The seconds since the world was started, which all its peers agree on to within some milliseconds.
func get_world_time() -> float:
	return Throng.fit(ThrongNative.world_time(_session.node), 0.0)


## Returns this peer's [code]address[/code], [code]cell_size[/code], [code]bytes_sent[/code], [code]bytes_received[/code],
## [code]rate[/code], [code]links[/code], [code]neighbours[/code], [code]unreachable[/code] and [code]nat[/code].
func get_info() -> Dictionary:
	return Throng.fit(ThrongNative.describe_node(_session.node), {})


## Returns another's [code]round_trip[/code], [code]loss[/code], [code]direct[/code] and [code]version[/code], and its
## ticket's [code]name[/code] and [code]role[/code]. It is empty unless the two have a link.
func get_peer_info(peer: String) -> Dictionary:
	return Throng._checked(ThrongNative.describe_peer(_session.node, peer), {})


## Returns the other peers' entities that this one's can see.
func get_replicas() -> Array[ThrongReplica]:
	return Array(_session.replicas.values(), TYPE_OBJECT, &"RefCounted", ThrongReplica)


## Returns this peer's own entities.
func get_entities() -> Array[ThrongEntity]:
	return Array(_session.entities.values(), TYPE_OBJECT, &"RefCounted", ThrongEntity)


func find_replica(entity_id: String) -> ThrongReplica:
	return _session.replicas.get(entity_id)


func find_entity(entity_id: String) -> ThrongEntity:
	return _session.entities.get(entity_id)


## Returns the node that stands for an entity or a replica, or null.
func find_sync(entity_id: String) -> ThrongSync:
	return _session.syncs.get(entity_id)


## Makes an entity with no node of its own, or returns null. The options have the names of [ThrongSync]'s settings, but
## its [code]properties[/code] are a dictionary of values, and it sees nothing without an [code]interest[/code].
func spawn(pose: ThrongPose, options := {}) -> ThrongEntity:
	var config := {"pose": ThrongPose._native(pose), "properties": {}}
	for key: String in options:
		if not key in _SPAWN_OPTIONS or not Throng._passes(options[key], typeof(_SPAWN_OPTIONS[key])):
			push_error("Throng: an entity has no option %s, or not of that type" % key)
			return null
		config[key] = options[key].duplicate() if key == "properties" else options[key]
	for key: String in config.properties:
		config.properties[key] = _session.pack(key, config.properties[key])
		if config.properties[key] is bool:
			return null
	var handle: int = Throng._checked(ThrongNative.spawn(_session.node, config), 0)
	return _session.add_entity(handle, ThrongNative.describe_entity(handle).id) if handle != 0 else null


## Finds out why an entity is not seen. The result's value says it in words.
func explain(entity_id: String) -> ThrongResult:
	ThrongNative.explain(_session.node, entity_id)
	return await _session.outcome_of(["explain", entity_id])


## Sends a message to a peer, or to an entity's owner, near or far.
func send(to: String, message: String, value: Variant = null, reliable := true) -> Throng.Status:
	var method: Callable = ThrongNative.send_entity if "-" in to else ThrongNative.send
	return _session.send(method, [_session.node, to], message, value, [reliable])


## Asks a studio's operator to decide something. Of requests with the same [param key], only one takes effect.
func request(service: String, value: Variant = null, key := "", operator_id := "") -> ThrongResult:
	var bytes: Variant = _session.pack(service, value)
	if bytes is bool and not service in _session.untyped:
		return ThrongResult.new()._finish(Throng.Status.INVALID, Throng.error)
	var number: Variant = ThrongNative.request(_session.node, service, bytes, key, operator_id)
	return await _session.outcome_of(["request", number])


## Sends a line of chat to one peer, near or far. The result says whether it has arrived.
func whisper(to: String, text: String) -> ThrongResult:
	var number: Variant = ThrongNative.whisper(_session.node, to, text)
	return await _session.outcome_of(["whisper", number])


## Starts or stops [signal presence_changed] for a peer.
func watch_presence(peer: String, watch := true) -> Throng.Status:
	return Throng._outcome(ThrongNative.watch_presence(_session.node, peer, watch))


## Ignores a peer's chat, or stops doing so.
func block(peer: String, blocked := true) -> Throng.Status:
	return Throng._outcome(ThrongNative.block(_session.node, peer, blocked))


## Joins a chat channel, or returns null. With a secret of 16 or more random bytes, only those who have it can find it.
func join_group(group_name: String, secret: Variant = null) -> ThrongGroup:
	var handle: int = Throng._checked(ThrongNative.join_group(_session.node, group_name, secret), 0)
	if handle == 0:
		return null
	var group: ThrongGroup = _session.groups.get_or_add(group_name, ThrongGroup.new())
	group._session = _session
	group._handle = handle
	group.group_name = group_name
	return group


## Makes a room with this peer as its host, or returns null. A capacity of 0 is 64.
func create_room(room_name: String, capacity := 0, unlisted := false) -> ThrongRoom:
	return _session.add_room(ThrongNative.create_room(_session.node, room_name, capacity, unlisted))


## Asks for a place in a room. [signal ThrongRoom.entered] or [signal ThrongRoom.closed] follows, unless it returns null.
func join_room(room_id: String) -> ThrongRoom:
	if room_id in _session.rooms:
		return _session.rooms[room_id]
	return _session.add_room(ThrongNative.join_room(_session.node, room_id))


## The result's value is an array with [method ThrongRoom.get_info] of each listed room.
func list_rooms() -> ThrongResult:
	ThrongNative.list_rooms(_session.node)
	return await _session.outcome_of(["rooms"])


# The world that shares the closest ancestor with a node.
static func _nearest(node: Node) -> ThrongWorld:
	var worlds := node.get_tree().get_nodes_in_group(_GROUP)
	while node:
		for world in worlds:
			if node == world or node.is_ancestor_of(world):
				return world
		node = node.get_parent()
	return null


func _config(listen: String, seeds: PackedStringArray) -> Dictionary:
	var config := {"listen": listen, "seeds": seeds, "log": verbose}
	config.world = world_name if world_name else ProjectSettings.get_setting("application/config/name")
	for setting in _SETTINGS:
		config[setting] = get(setting)
	for file: StringName in [&"key_file", &"peer_file", &"cache_file", &"ban_file"]:
		config[file] = ProjectSettings.globalize_path(get(file))
	return config


func _start(listen: String, seeds: PackedStringArray) -> Throng.Status:
	# What hears that the world has been left may have started to join it again.
	while _joining != 0 or is_joined():
		leave()
	_joining = Throng._checked(ThrongNative.join_start(_config(listen, seeds)), 0)
	if _joining == 0:
		return _failed(ThrongNative.status(), Throng.error)
	var result := ThrongResult.new()
	_joining_result = result
	await result._finished
	return Throng.Status.OK if result.ok else _failed(result.status, result.error)


func _failed(status: Throng.Status, message: String) -> Throng.Status:
	error = message
	# A taken port is how a second window learns that there is a first.
	if status != Throng.Status.SYSTEM and status != Throng.Status.CLOSED:
		push_warning("Throng: " + message)
	return status


func _finish_joining() -> void:
	var node: Variant = ThrongNative.join_finish(_joining)
	var status: Throng.Status = ThrongNative.status()
	if status == Throng.Status.INCOMPLETE:
		return
	var message: String = "" if node else ThrongNative.error()
	var result := _joining_result
	_joining = 0
	if status == Throng.Status.OK:
		_begin(node, null)
	result._finish(status, message)


func _begin(node: int, network: ThrongNetwork) -> void:
	_session.node = node
	_session.untyped = untyped
	_network = network
	id = get_info().id
	error = ""
	joined.emit()


func _publish_all() -> void:
	for sync: ThrongSync in get_tree().get_nodes_in_group(ThrongSync._GROUP):
		if sync._find_world() == self:
			sync._publish(false)


# Physics steps come in bursts, so each is given an even time of its own. It is set again if it strays from the clock.
func _time_of_step() -> float:
	var frame := Engine.get_physics_frames()
	if frame != _step_frame:
		var clock := now()
		_step_time += float(frame - _step_frame) / Engine.physics_ticks_per_second
		_step_time = clock if absf(clock - _step_time) > 0.1 else lerpf(_step_time, clock, 0.01)
		_step_frame = frame
	return _step_time
