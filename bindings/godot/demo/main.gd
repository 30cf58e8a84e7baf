extends Node3D
## Joins the world, and turns this player's input into moves and shots.
##
## The first window starts the world, and the others join it. To play on a network, give each
## [code]-- --address=HOST:4700[/code] with the first one's address.

const NAMES: Array[String] = ["Comet", "Drift", "Ember", "Flint", "Glint", "Nova", "Quark", "Spark", "Vector", "Zenith"]
const CAMERA_OFFSET := Vector3(0, 13, 11)

var options := {"address": "127.0.0.1:4700", "name": NAMES.pick_random()}

@onready var world: ThrongWorld = $ThrongWorld
@onready var me: Player = $Me
@onready var camera: Camera3D = $Camera
@onready var hud: Hud = $Hud


func _ready() -> void:
	for argument in OS.get_cmdline_user_args():
		options[argument.trim_prefix("--").get_slice("=", 0)] = argument.substr(argument.find("=") + 1)
	me.nickname = options.name
	me.colour = Color.from_hsv(randf(), 0.65, 1)
	me.position = Arena.free_spot()
	camera.position = me.position + CAMERA_OFFSET
	camera.look_at(me.position)

	for player: Player in get_tree().get_nodes_in_group(Player.GROUP):
		hud.follow(player)
	$ThrongSpawner.spawned.connect(func(player: Player, _sync: ThrongSync) -> void: hud.follow(player))
	hud.typed.connect(me.sync.say)
	world.received.connect(_on_message)
	world.online_changed.connect(func(online: bool, error: String) -> void: hud.show_status(_where() if online else error))

	hud.show_status("Joining %s" % options.address)
	if await world.host(options.address) != OK:
		await world.join(options.address)
	hud.show_status(_where() if world.is_joined() else world.error)


func _process(delta: float) -> void:
	camera.position = camera.position.lerp(me.position + CAMERA_OFFSET, 1 - exp(-6 * delta))


func _physics_process(_delta: float) -> void:
	var playing := not hud.is_typing()
	me.walk(Input.get_vector("left", "right", "up", "down") if playing else Vector2.ZERO)
	var mouse := get_viewport().get_mouse_position()
	var aim: Variant = Plane(Vector3.UP, 1).intersects_ray(camera.project_ray_origin(mouse), camera.project_ray_normal(mouse))
	if aim != null:
		me.face(aim)
	if playing and Input.is_action_pressed("fire"):
		me.fire()


func _on_message(_from: String, message: String, _value: Variant) -> void:
	if message == "point":
		me.score += 1


func _where() -> String:
	return "In the world at %s" % options.address
