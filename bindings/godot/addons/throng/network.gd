class_name ThrongNetwork
extends RefCounted
## A virtual network for a game's tests. Its worlds open no sockets, and their time passes only in [method advance].
##
## [codeblock]
## var network := ThrongNetwork.new(0.05)
## network.join($Ann/World)
## network.join($Bob/World)
## network.advance(2)
## [/codeblock]

const _STEP := 1.0 / 60

var _handle: int
var _worlds: Array[ThrongWorld] = []


## A packet takes [param delay] seconds one way, give or take [param jitter]. The same seed gives the same losses.
func _init(delay := 0.0, jitter := 0.0, loss := 0.0, random_seed := 0) -> void:
	_handle = Throng._checked(ThrongNative.network_create(random_seed, delay, jitter, loss), 0)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		ThrongNative.network_close(_handle)


## Stands for [method ThrongWorld.join], and needs no address: the first of a world founds it.
func join(world: ThrongWorld) -> Throng.Status:
	world.leave()
	var node: Variant = ThrongNative.network_join(_handle, world._config("", []))
	var status := Throng._outcome()
	if status == Throng.Status.OK:
		if not _worlds.has(world):
			_worlds.append(world)
		world._begin(node, self)
	return status


## Runs the network in steps of a sixtieth of a second. In each, its worlds send what their [ThrongSync] nodes have, and
## emit their signals.
func advance(seconds: float) -> void:
	var steps := ceili(seconds / _STEP)
	for _step in steps:
		for world in _joined():
			world._publish_all()
		Throng._outcome(ThrongNative.network_advance(_handle, seconds / steps))
		for world in _joined():
			world.poll()


## Stops a peer for good, with no goodbye.
func crash(world: ThrongWorld) -> Throng.Status:
	return Throng._outcome(ThrongNative.network_crash(_handle, world._session.node))


## Stops a peer for a while, as a laptop's sleep does.
func freeze(world: ThrongWorld, seconds: float) -> Throng.Status:
	return Throng._outcome(ThrongNative.network_freeze(_handle, world._session.node, seconds))


## Cuts some peers off from all the rest, until [method heal].
func partition(side: Array[ThrongWorld]) -> Throng.Status:
	var nodes := side.map(func(world: ThrongWorld) -> int: return world._session.node)
	return Throng._outcome(ThrongNative.network_partition(_handle, nodes))


func heal() -> void:
	ThrongNative.network_heal(_handle)


func set_loss(loss: float) -> Throng.Status:
	return Throng._outcome(ThrongNative.network_set_loss(_handle, loss))


## Changes one peer's connection. Its delay, jitter and loss add to the network's, and its rates are bytes a second.
func set_link(
	world: ThrongWorld, delay := 0.0, jitter := 0.0, loss := 0.0, upstream := 0, downstream := 0, nat := Throng.Nat.NONE
) -> Throng.Status:
	ThrongNative.network_set_link(_handle, world._session.node, delay, jitter, loss, upstream, downstream, nat)
	return Throng._outcome()


func _joined() -> Array[ThrongWorld]:
	var joined: Array[ThrongWorld] = []
	for world: Variant in _worlds:
		if is_instance_valid(world) and world._network == self:
			joined.append(world)
	return joined
