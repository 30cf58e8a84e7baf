extends "test.gd"
# As cost.c.

const HERD := 1000
const PASSES := 200
const KINDS: Array[String] = ["cow", "goat", "sheep"]


func run() -> void:
	var network := ThrongNetwork.new(0.02)
	var host := ThrongWorld.new()
	var watcher := ThrongWorld.new()
	for world: ThrongWorld in [host, watcher]:
		root.add_child(world)
		network.join(world)
	watcher.spawn(ThrongPose.new(), {"interest": 500})
	var herd: Array[ThrongEntity] = []
	for i in HERD:
		herd.append(host.spawn(ThrongPose.new(), {"kind": KINDS[i % 3]}))
	for step in 200:
		for i in HERD:
			var pose := ThrongPose.at_2d(Vector2.from_angle(step * 0.02 + i) * 5)
			pose.angular_velocity.z = 1
			herd[i].move(pose)
		network.advance(0.02)
	while OS.read_string_from_stdin(16) == "":
		var sum := 0.0
		var start := Time.get_ticks_usec()
		for _pass in PASSES:
			watcher.poll()
			for replica in watcher.get_replicas():
				sum += replica.position.x
		check(watcher.get_replicas().size() == HERD and sum != 0, "the herd")
		print("took ", roundi((Time.get_ticks_usec() - start) * 1000.0 / PASSES))
