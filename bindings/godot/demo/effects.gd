class_name Effects
extends Object
## What a shot looks like. Each effect frees itself.


static func glow(colour: Color) -> StandardMaterial3D:
	var material := StandardMaterial3D.new()
	material.albedo_color = Color(colour, 1)
	material.emission_enabled = true
	material.emission = colour
	material.emission_energy_multiplier = 2
	return material


static func beam(parent: Node, from: Vector3, to: Vector3, colour: Color) -> void:
	var way := to - from
	if way.slide(Vector3.UP).length() < 0.1:
		return
	var mesh := BoxMesh.new()
	mesh.size = Vector3(0.12, 0.12, way.length())
	mesh.material = glow(colour)
	var instance := MeshInstance3D.new()
	instance.mesh = mesh
	instance.transform = Transform3D(Basis.looking_at(way), from + way / 2)
	instance.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
	parent.add_child(instance)
	var fading := instance.create_tween()
	fading.tween_property(instance, "scale", Vector3(0.05, 0.05, 1), 0.3)
	fading.tween_callback(instance.queue_free)
	burst(parent, to, colour, 10)


static func burst(parent: Node, place: Vector3, colour: Color, sparks: int) -> void:
	var mesh := BoxMesh.new()
	mesh.size = Vector3.ONE * 0.12
	mesh.material = glow(colour)
	var particles := CPUParticles3D.new()
	particles.mesh = mesh
	particles.position = place
	particles.amount = sparks
	particles.one_shot = true
	particles.explosiveness = 1
	particles.lifetime = 0.45
	particles.spread = 180
	particles.initial_velocity_min = 2
	particles.initial_velocity_max = 4 + sparks / 10.0
	particles.finished.connect(particles.queue_free)
	parent.add_child(particles)
