extends "test.gd"
# Plays the demo against one bot, which is in Go.


func run() -> void:
	var main: Node3D = load("res://main.tscn").instantiate()
	root.add_child(main)
	var me: Node3D = main.me
	var spawned: Array = await main.get_node("ThrongSpawner").spawned
	var bot: Node3D = spawned[0]
	var events := record(bot.sync.emitted)
	await until(func() -> bool: return bot.nickname == "Bot 1" and bot.colour.is_equal_approx(Color(1, 0.4, 0.4)), "it has its looks")

	main.set_physics_process(false)
	await until(
		func() -> bool:
			me.position = bot.position.move_toward(Vector3.ZERO, 2) + Vector3(0.01, 0, 0)
			me.face(bot.position)
			me.fire()
			return me.score > 0,
		"it is shot down"
	)
	await until(func() -> bool: return events.any(func(event: Array) -> bool: return event[0] == "shot"), "it shoots")
	await until(func() -> bool: return events.any(func(event: Array) -> bool: return event[0] == "down"), "it says that it is down")

	main.hud.get_node("%Entry").text_submitted.emit("[b]hello")
	var lines: RichTextLabel = main.hud.get_node("%Lines")
	await until(func() -> bool: return "Good luck, Zoë!" in lines.get_parsed_text(), "it answers")
	check("Zoë  [b]hello" in lines.get_parsed_text(), "text stays text")
