extends "test.gd"
# One of two windows of the first steps. It walks the way that it is told, and ends once it has seen the other walk.


func run() -> void:
	var main: Node2D = load("res://main.tscn").instantiate()
	root.add_child(main)
	var walks_right := OS.get_cmdline_user_args()[0] == "right"
	var spawned: Array = await main.get_node("ThrongSpawner").spawned
	var other: Node2D = spawned[0]
	var mine: Node2D = main.get_node("Player")
	var action := "ui_right" if walks_right else "ui_down"
	Input.action_press(action)
	await until(func() -> bool: return mine.position.length() > 450, "this one has walked")
	Input.action_release(action)
	await until(func() -> bool: return other.position[int(walks_right)] > 390, "the other has walked")
	check(absf(other.position[int(not walks_right)] - 200) < 1, "it has walked straight")
	print("in step")
	OS.read_string_from_stdin(16)
