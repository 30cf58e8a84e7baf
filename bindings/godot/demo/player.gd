class_name Player
extends CharacterBody3D
## A robot: this window's own, or another player's. Its ThrongSync keeps the four variables below in step.
##
## A shooter judges its shot by what it sees, and tells the one that it has hit. Only that one changes its health.

const GROUP := &"players"
const SPEED := 7.0
const RANGE := 22.0
const RELOAD := 0.25
const DAMAGE := 20
const LONGEST_NAME := 16

var nickname := "Player"
var colour := Color.WHITE
var health := 100
var score := 0

var _reloading := 0.0
var _speaking := 0.0

@onready var sync: ThrongSync = $ThrongSync
@onready var _paint: StandardMaterial3D = $Model/Body.material_override


func _ready() -> void:
	add_to_group(GROUP)
	sync.emitted.connect(_on_event)
	sync.received.connect(_on_message)
	sync.said.connect(_on_said)


func _process(delta: float) -> void:
	_reloading -= delta
	_speaking -= delta
	_paint.albedo_color = Color(colour, 1)
	$Model.position.y = 0.08 * sin(Time.get_ticks_msec() / 180.0 + get_instance_id())
	$Model.rotation.x = lerpf($Model.rotation.x, clampf((velocity * basis).z / SPEED, -1, 1) * 0.2, minf(10 * delta, 1))
	$Name.text = short_name()
	$Name.modulate = Color(colour.lightened(0.4), 1)
	$Health.text = "•".repeat(clampi(ceili(float(health) / DAMAGE), 0, 5))
	$Speech.visible = _speaking > 0


func short_name() -> String:
	return nickname.strip_escapes().left(LONGEST_NAME)


func walk(direction: Vector2) -> void:
	velocity = velocity.move_toward(Vector3(direction.x, 0, direction.y) * SPEED, 1)
	move_and_slide()
	position = Vector3(position.x, 0, position.z).limit_length(Arena.RADIUS - 1)


func face(point: Vector3) -> void:
	rotation.y = atan2(position.x - point.x, position.z - point.z)


func fire() -> void:
	if _reloading > 0:
		return
	_reloading = RELOAD
	var from := position + Vector3.UP
	var ray := PhysicsRayQueryParameters3D.create(from, from - basis.z * RANGE, 3, [get_rid()])
	var hit := get_world_3d().direct_space_state.intersect_ray(ray)
	sync.emit("shot", hit.get("position", ray.to), false)
	if hit.get("collider") is Player:
		hit.collider.sync.send("hit")


func _on_event(event: String, value: Variant) -> void:
	if value is Vector3 and value.is_finite():
		match event:
			"shot":
				var muzzle: Vector3 = $Model/Muzzle.global_position
				Effects.beam(get_parent(), muzzle, muzzle + (value - muzzle).limit_length(RANGE), colour)
			"down":
				Effects.burst(get_parent(), value + Vector3.UP, colour, 60)


func _on_message(from: String, message: String, _value: Variant) -> void:
	if message != "hit":
		return
	health -= DAMAGE
	if health <= 0:
		sync.world.send(from, "point")
		sync.emit("down", position)
		health = 100
		position = Arena.free_spot()
		sync.teleport()


func _on_said(text: String) -> void:
	$Speech.text = text.strip_escapes().left(60)
	_speaking = 4
