class_name Arena
extends StaticBody3D
## The floor and its pillars. They are the same in every window and in the bots, so none of this is sent.

const RADIUS := 18.0
const PILLARS := 7
const PILLAR_RING := 10.0
const PILLAR_RADIUS := 1.1


func _ready() -> void:
	var stone := StandardMaterial3D.new()
	stone.albedo_color = Color(0.27, 0.29, 0.45)
	var tiles := ShaderMaterial.new()
	tiles.shader = preload("res://floor.gdshader")
	_add_cylinder(Vector3(0, -1, 0), RADIUS, 2, 96, tiles)
	for i in PILLARS:
		var place := Vector3(cos(TAU * i / PILLARS), 0, sin(TAU * i / PILLARS)) * PILLAR_RING
		_add_cylinder(place + Vector3(0, 1.4, 0), PILLAR_RADIUS, 2.8, 6, stone)
		_add_cylinder(place + Vector3(0, 2.3, 0), PILLAR_RADIUS + 0.03, 0.14, 6, Effects.glow(Color(1, 0.55, 0.3)))
		var shape := CollisionShape3D.new()
		shape.shape = CylinderShape3D.new()
		shape.shape.radius = PILLAR_RADIUS
		shape.position = place + Vector3.UP
		add_child(shape)


static func free_spot() -> Vector3:
	return Vector3.FORWARD.rotated(Vector3.UP, randf() * TAU) * randf_range(2, PILLAR_RING - 3)


func _add_cylinder(place: Vector3, radius: float, height: float, sides: int, material: Material) -> void:
	var mesh := CylinderMesh.new()
	mesh.top_radius = radius
	mesh.bottom_radius = radius
	mesh.height = height
	mesh.radial_segments = sides
	mesh.material = material
	var instance := MeshInstance3D.new()
	instance.mesh = mesh
	instance.position = place
	add_child(instance)
