extends "test.gd"
# Each part of the add-on, on the virtual network.

const THING := preload("res://thing.tscn")

var network: ThrongNetwork
var ann: ThrongWorld
var bob: ThrongWorld
# Ann's and Bob's own.
var hers: Node3D
var his: Node3D


func run() -> void:
	var stories: Array[Callable] = [
		poses_follow, properties_follow, wrong_types_are_ignored, events_arrive, scenes_come_and_go, things_change_hands,
		lasting_things_stay, strangers_stay_strangers, deep_scenes_are_made_once, flat_things_follow, rooms_and_groups_work, mistakes_are_errors,
	]
	for story in stories:
		network = ThrongNetwork.new(0.025)
		ann = await enter()
		bob = await enter()
		hers = add_thing(ann)
		his = add_thing(bob)
		network.advance(3)
		await story.call()
		for side in root.get_children():
			side.free()


func enter() -> ThrongWorld:
	var side := Node3D.new()
	var world := ThrongWorld.new()
	var spawner := ThrongSpawner.new()
	world.untyped = ["plain"]
	spawner.scenes = [THING]
	side.add_child(world)
	side.add_child(spawner)
	root.add_child(side)
	network.join(world)
	await process_frame
	return world


func add_thing(world: ThrongWorld, settings := {}) -> Node3D:
	var thing: Node3D = THING.instantiate()
	for setting: String in settings:
		sync_of(thing).set(setting, settings[setting])
	world.get_parent().add_child(thing)
	return thing


func sync_of(thing: Node) -> ThrongSync:
	return thing.get_node("Sync")


func copy_of(thing: Node, world: ThrongWorld) -> Node:
	var sync := world.find_sync(sync_of(thing).entity.id)
	return sync.get_parent() if sync else null


# Starts a call that waits, lets some seconds pass, and returns what it has come to.
func settle(waiting: Callable, seconds := 2.0) -> ThrongResult:
	var results: Array[ThrongResult] = []
	(func() -> void: results.append(await waiting.call())).call()
	network.advance(seconds)
	return results[0]


func poses_follow() -> void:
	var copy := copy_of(hers, bob)
	bob.get_parent().transform = Transform3D(Basis(Vector3.UP, 1), Vector3(3, 0, 0))
	copy.scale = Vector3(2, 2, 2)
	var before := bob.now()
	hers.position = Vector3(10, 2, 3)
	hers.rotation.x = 0.5
	sync_of(hers).teleport()
	network.advance(1)
	check(copy.global_position.distance_to(hers.position) < 0.01 and absf(copy.global_rotation.x - 0.5) < 0.01, "the pose")
	check(copy.scale.is_equal_approx(Vector3(2, 2, 2)) and not sync_of(copy).is_mine and sync_of(hers).is_mine, "the rest")
	check(sync_of(copy).replica.pose_at(before - 0.2).position.length() < 0.01, "looking back")
	check(sync_of(his).entity.sees() == PackedStringArray([sync_of(hers).entity.id]), "what it sees")
	check(bob.get_peer_info(ann.id).direct and absf(bob.get_world_time() - ann.get_world_time()) < 0.02, "the link")

	sync_of(his).entity.attach(sync_of(hers).entity.id, ThrongPose.at(Vector3.ZERO))
	network.advance(1)
	check(his.global_position.distance_to(hers.position) < 0.01, "a rider")


func properties_follow() -> void:
	var copy := copy_of(hers, bob)
	hers.health = 40
	hers.speed = 3
	hers.title = &"Zoë"
	hers.items.append(7)
	hers.path.append(Vector2(1, 2))
	hers.loose = "sword"
	hers.rows.append(PackedInt32Array([1]))
	hers.secret = "changed"
	hers.get_node("Label").text = "hello"
	hers.get_node("Label").modulate = Color.RED
	network.advance(1)
	for property: String in ["health", "speed", "title", "items", "path", "loose", "rows"]:
		check(copy.get(property) == hers.get(property), property)
	check(copy.secret == "unsent" and copy.get_node("Label").text == "hello" and copy.get_node("Label").modulate == Color.RED, "children")
	hers.items.append(8)
	hers.path.append(Vector2.ONE)
	network.advance(1)
	check(copy.items.size() == 2 and copy.path.size() == 2, "a change within an array")


func wrong_types_are_ignored() -> void:
	var wrong := {"health": 1.5, "speed": "fast", "items": [1, "two"], "title": 3, "secret": "leaked", "path": [1], "Label:text": {}}
	wrong.merge({"Label:modulate": Color(NAN, 0, 0), "level": 3, "mark": "\ufeffa"})
	var entity := ann.spawn(ThrongPose.new(), {"kind": "thing", "properties": wrong})
	network.advance(1)
	var copy := bob.find_sync(entity.id).get_parent()
	check(copy.health == 100 and copy.speed == 1.5 and copy.items.is_empty() and copy.title == &"nobody", "typed variables")
	check(copy.secret == "unsent" and copy.path.is_empty() and copy.get_node("Label").text == "", "the others")
	check(bob.find_replica(entity.id).get_value("speed", 0.0) == 0.0, "a default")
	check(copy.label.modulate == Color.WHITE and copy.label.font_size == 13, "what is not finite, and a setter")
	check(bob.find_replica(entity.id).get_value("mark").length() == 2, "text")


func events_arrive() -> void:
	var copy := sync_of(copy_of(hers, bob))
	var here := record(sync_of(hers).emitted)
	var there := record(copy.emitted)
	var said := record(copy.said)
	var hits := record(sync_of(hers).received)
	var direct := record(bob.received)
	var whispers := record(bob.whispered)
	var value := {1: Vector2i(1, 2), "cell": Vector3i.ONE, "none": null, "who": Throng.id_to_bytes(ann.id)}
	hers.position.x = 0.05
	sync_of(hers).emit("jump", value)
	sync_of(hers).emit("plain", PackedByteArray([255, 255]))
	sync_of(hers).say("hello")
	copy.send("hit", 5)
	ann.send(bob.id, "ping")
	check(copy.emit("jump") == Throng.Status.NOT_OWNER, "only the owner emits")
	check(settle(ann.whisper.bind(bob.id, "psst")).ok, "a whisper")
	check(here == there and there == [["jump", value], ["plain", PackedByteArray([255, 255])]], "events")
	check(Throng.id_from_bytes(there[0][1].who) == ann.id, "an id as a value")
	check(said == [["hello"]] and hits == [[bob.id, "hit", 5]] and direct == [[ann.id, "ping", null]], "messages")
	check(whispers == [[ann.id, "psst"]] and not settle(ann.request.bind("shop", 1, "", bob.id), 35).ok, "a request")

	sync_of(hers).entity.set_blob("face", "a picture".to_utf8_buffer())
	network.advance(1)
	check(settle(copy.replica.fetch.bind("face")).value.size() == copy.replica.get_blob_size("face"), "a blob")


func scenes_come_and_go() -> void:
	var copy := copy_of(hers, bob)
	var vanished := record(bob.vanished)
	var id := sync_of(hers).entity.id
	sync_of(hers).teleport("cellar")
	network.advance(1)
	check(copy.is_queued_for_deletion() and vanished[0][1] == Throng.Reason.OUT_OF_RANGE, "out of sight")
	check(settle(bob.explain.bind(id)).value == "another scene", "why")
	sync_of(hers).teleport("")
	hers.reparent(ann)
	await process_frame
	network.advance(3)
	check(sync_of(hers).entity.id == id and copy_of(hers, bob) != null, "back, with the same id under another parent")

	copy = copy_of(his, ann)
	ann.leave()
	check(copy.is_queued_for_deletion() and not hers.is_queued_for_deletion() and sync_of(hers).entity == null, "leaving")
	network.join(ann)
	network.advance(5)
	check(copy_of(hers, bob) != null and copy_of(his, ann) != null, "joining again")
	hers.free()
	network.advance(1)
	check(bob.get_replicas().is_empty() and vanished.back()[1] == Throng.Reason.DESPAWNED, "freed")


func things_change_hands() -> void:
	var ball := add_thing(ann, {"stays_claimable": true, "interest": 0.0})
	ball.health = 5
	network.advance(1)
	var copy := copy_of(ball, bob)
	var changes := record(sync_of(ball).ownership_changed)
	check(settle(sync_of(copy).claim).ok and sync_of(copy).is_mine and not sync_of(ball).is_mine and changes.size() == 1, "a claim")
	copy.position.y = 4
	copy.health += 1
	network.advance(2)
	check(absf(ball.position.y - 4) < 0.01 and ball.health == 6, "the first node follows the second")
	check(settle(sync_of(ball).claim).ok and changes.size() == 2 and ann.get_parent().get_child_count() == 5, "and back")
	check(not ball.is_queued_for_deletion() and not copy.is_queued_for_deletion(), "both stay")
	check(settle(sync_of(copy_of(hers, bob)).claim).status == Throng.Status.REFUSED, "what is not claimable")


func lasting_things_stay() -> void:
	var monster := add_thing(ann, {"lasting": true})
	network.advance(3)
	var copy := copy_of(monster, bob)
	sync_of(copy).lasting = true
	ann.get_parent().free()
	network.advance(6)
	check(sync_of(copy).is_mine and not copy.is_queued_for_deletion(), "it outlasts its owner's window")


func strangers_stay_strangers() -> void:
	var id := ann.spawn(ThrongPose.new(), {"kind": "thing", "lasting": true, "interest": 100}).id
	network.advance(3)
	ann.leave()
	network.advance(6)
	check(bob.find_entity(id) != null and not bob.find_sync(id).is_mine, "a scene that is not lasting never becomes this peer's")


func deep_scenes_are_made_once() -> void:
	var top := Node3D.new()
	var parent := top
	for part: String in ["hull", "turret"]:
		var inner := Node3D.new()
		var sync := ThrongSync.new()
		inner.name = part
		inner.add_child(sync)
		parent.add_child(inner)
		inner.owner = top
		sync.owner = top
		parent = inner
	var packed := PackedScene.new()
	packed.pack(top)
	for world: ThrongWorld in [ann, bob]:
		world.get_parent().get_child(1).scenes.append(packed)
	ann.get_parent().add_child(top)
	network.advance(2)
	check(ann.get_entities().size() == 3 and bob.get_entities().size() == 1 and bob.get_parent().get_child_count() == 5, "one copy")
	var copy := bob.get_parent().get_child(4)
	top.free()
	network.advance(1)
	check(copy.is_queued_for_deletion(), "all of it goes")


func flat_things_follow() -> void:
	var sprite := Node2D.new()
	sprite.name = "flat"
	sprite.position = Vector2(30, 40)
	sprite.rotation = -2
	sprite.add_child(ThrongSync.new())
	var packed := PackedScene.new()
	var shape := RigidBody2D.new()
	shape.name = "flat"
	packed.pack(shape)
	shape.free()
	bob.get_parent().get_child(1).scenes.append(packed)
	ann.get_parent().add_child(sprite)
	network.advance(1)
	var copy: RigidBody2D = bob.find_sync(sprite.get_child(0).entity.id).get_parent()
	check(copy.position.distance_to(sprite.position) < 0.1 and absf(copy.rotation + 2) < 0.01 and copy.freeze, "2D")


func rooms_and_groups_work() -> void:
	var guild := bob.join_group("guild", "a long and random secret")
	var lines := record(guild.said)
	var hosted := ann.create_room("duel", 2)
	var members := record(hosted.member_joined)
	var own_guild := ann.join_group("guild", "a long and random secret".to_utf8_buffer())
	network.advance(5)
	own_guild.say("hello")
	var joined := bob.join_room(settle(bob.list_rooms).value[0].id)
	var entered := record(joined.entered)
	var moves := record(joined.received)
	var hosts := record(joined.host_changed)
	network.advance(2)
	hosted.broadcast("move", Vector2.UP)
	hosted.leave()
	var closed := record(ann.join_room("aaaaaaaaaaaaaaaa").closed)
	network.advance(15)
	check(lines == [[ann.id, "hello"]] and entered.size() == 1 and members == [[bob.id]] and joined.scene == hosted.scene, "entering")
	check(moves == [[ann.id, "move", Vector2.UP]] and hosts == [[bob.id]] and closed[0][0] == Throng.Status.NOT_FOUND, "playing")


func mistakes_are_errors() -> void:
	var entity := sync_of(hers).entity
	var loop := []
	loop.append(loop)
	print("errors follow")
	check(entity.set_value("x", hers) == Throng.Status.INVALID and "can be sent" in Throng.error, "an object")
	check(entity.set_value("x", loop) == Throng.Status.INVALID, "an array in itself")
	check(entity.set_value("x", "y".repeat(20000)) == Throng.Status.TOO_LARGE, "too much")
	check(entity.set_value("plain", "text") == Throng.Status.INVALID, "an untyped name")
	check(entity.move(ThrongPose.at(Vector3.INF)) == Throng.Status.INVALID and entity.move(null) == Throng.Status.INVALID, "poses")
	check(ann.send("nobody", "x") == Throng.Status.INVALID and "nobody" in Throng.error, "an id")
	check(ann.spawn(ThrongPose.new(), {"intrest": 5}) == null and ann.join_group("guild", 5) == null, "options")
	sync_of(hers).hidden = true
	check(not sync_of(hers).hidden and "cannot change" in Throng.error, "a late setting")
	print("errors end")
	loop.clear()
	var waiting: Array[ThrongResult] = []
	(func() -> void: waiting.append(await ann.list_rooms())).call()
	ann.leave()
	check(waiting[0].status == Throng.Status.CLOSED and entity.say("hello") == Throng.Status.STALE, "after leaving")
