class_name ThrongPose
extends RefCounted
## Where an entity is, and how it moves. In 2D, z is 0 and turns are about the z axis.

const _NUMBERS := 13

var position := Vector3.ZERO
## Units a second. Left at zero, it is estimated from the last few poses.
var velocity := Vector3.ZERO
var rotation := Quaternion.IDENTITY
## Radians a second, about the world's axes.
var angular_velocity := Vector3.ZERO

var position_2d: Vector2:
	get:
		return Vector2(position.x, position.y)
	set(value):
		position = Vector3(value.x, value.y, 0)

var velocity_2d: Vector2:
	get:
		return Vector2(velocity.x, velocity.y)
	set(value):
		velocity = Vector3(value.x, value.y, 0)

var rotation_2d: float:
	get:
		return wrapf(2 * atan2(rotation.z, rotation.w), -PI, PI)
	set(value):
		rotation = Quaternion(Vector3.BACK, value)


static func at(place: Vector3, turn := Quaternion.IDENTITY) -> ThrongPose:
	var pose := ThrongPose.new()
	pose.position = place
	pose.rotation = turn
	return pose


static func at_2d(place: Vector2, turn := 0.0) -> ThrongPose:
	return at(Vector3(place.x, place.y, 0), Quaternion(Vector3.BACK, turn))


static func _read(n: PackedFloat64Array, i := 0) -> ThrongPose:
	var pose := at(Vector3(n[i], n[i + 1], n[i + 2]), Quaternion(n[i + 6], n[i + 7], n[i + 8], n[i + 9]))
	pose.velocity = Vector3(n[i + 3], n[i + 4], n[i + 5])
	pose.angular_velocity = Vector3(n[i + 10], n[i + 11], n[i + 12])
	return pose


static func _of_bytes(bytes: Variant) -> ThrongPose:
	return null if bytes == null else _read(bytes.to_float64_array())


static func _native(pose: ThrongPose) -> Variant:
	if pose == null:
		return null
	return [pose.position, pose.velocity, pose.rotation, pose.angular_velocity]
