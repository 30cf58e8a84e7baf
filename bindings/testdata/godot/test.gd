extends SceneTree
# What the test scripts share. The Go test takes any error that Godot prints for a failure, unless it was announced.


func _initialize() -> void:
	await process_frame
	await run()
	print("passed")
	quit()


func run() -> void:
	await process_frame


func check(holds: bool, what := "") -> void:
	if not holds:
		push_error("failed: " + what)
		quit(1)


func until(condition: Callable, what: String) -> void:
	var deadline := Time.get_ticks_msec() + 30000
	while not condition.call() and Time.get_ticks_msec() < deadline:
		await process_frame
	check(Time.get_ticks_msec() < deadline, "waiting until " + what)


# Returns an array that gets the arguments of each emission.
func record(source: Signal) -> Array:
	var heard := []
	var missing := RefCounted.new()
	source.connect(
		func(a: Variant = missing, b: Variant = missing, c: Variant = missing, d: Variant = missing) -> void:
			heard.append([a, b, c, d].filter(func(argument: Variant) -> bool: return not is_same(argument, missing)))
	)
	return heard
