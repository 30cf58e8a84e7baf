extends "test.gd"
# Joins the Go peer of host_test.go, which says what the two exchange.

const SPOT := Vector3(1, 0.5, -3.5)

var samples := {
	"flag": true,
	"count": -7,
	"share": 0.1,
	"title": "Zoë ✓",
	"key": PackedByteArray([0, 1, 255]),
	"spot": SPOT,
	"turn": Quaternion.IDENTITY,
	"list": [1, 1 << 40],
	"bag": {"Items": ["rope"], "Gold": 12, "At": SPOT},
}


func run() -> void:
	var world := ThrongWorld.new()
	world.world_name = "bindings"
	root.add_child(world)
	check(await world.join(OS.get_cmdline_user_args()[0]) == OK, "join")
	var me := world.spawn(ThrongPose.at(Vector3(4, 5, 6)), {"kind": "guest", "interest": 100})
	world.emitted.connect(func(_host: ThrongReplica, event: String, value: int) -> void: me.emit(event, value + 1))
	world.said.connect(func(_host: ThrongReplica, text: String) -> void: me.say("Très bien" if text == "¿Qué tal?" else text))
	var received := record(world.received)

	var host: ThrongReplica = await world.appeared
	check(host.kind == "host" and host.position == Vector3(1, 2, 3), "the host's pose")
	for key: String in samples:
		check(host.get_value(key) == samples[key], key)
		check(me.set_value(key, samples[key]) == OK, key)
	await until(func() -> bool: return received.size() > 0, "the host is done")
