extends Node2D


func _ready() -> void:
	if await $ThrongWorld.host("127.0.0.1:4700") != OK:
		await $ThrongWorld.join("127.0.0.1:4700")


func _process(delta: float) -> void:
	$Player.position += Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down") * 300 * delta
