extends RefCounted
# Reads and writes the pose of a 2D or 3D node, in the world's axes. It leaves the node's scale alone.

var _node: Node
# What a replica's node had before it was made to follow.
var _held := {}


func _init(node: Node) -> void:
	_node = node


func moves_in_physics() -> bool:
	return _node is PhysicsBody2D or _node is PhysicsBody3D


func read() -> ThrongPose:
	var pose := ThrongPose.new()
	if _node is Node2D:
		pose.position_2d = _node.global_position
		pose.rotation_2d = _turn_above_2d() + _node.rotation
	elif _node is Node3D:
		pose.position = _node.global_position
		pose.rotation = _turn_above_3d() * _node.quaternion
	var pace := Engine.time_scale if _node.can_process() else 0.0
	if _node is RigidBody2D and not _node.freeze:
		pose.velocity_2d = _node.linear_velocity * pace
		pose.angular_velocity.z = _node.angular_velocity * pace
	elif _node is RigidBody3D and not _node.freeze:
		pose.velocity = _node.linear_velocity * pace
		pose.angular_velocity = _node.angular_velocity * pace
	return pose


func write(pose: ThrongPose) -> void:
	if _node is Node2D:
		_node.global_position = pose.position_2d
		_node.rotation = pose.rotation_2d - _turn_above_2d()
	elif _node is Node3D:
		_node.global_position = pose.position
		_node.quaternion = _turn_above_3d().inverse() * pose.rotation
	if _node is CharacterBody2D:
		_node.velocity = pose.velocity_2d
	elif _node is CharacterBody3D:
		_node.velocity = pose.velocity


# Keeps Godot's physics from moving a node that follows a replica.
func hold() -> void:
	var settings := {"physics_interpolation_mode": Node.PHYSICS_INTERPOLATION_MODE_OFF}
	if _node is RigidBody2D or _node is RigidBody3D:
		settings.merge({"freeze_mode": RigidBody3D.FREEZE_MODE_KINEMATIC, "freeze": true})
	for setting: String in settings:
		_held.get_or_add(setting, _node.get(setting))
		_node.set(setting, settings[setting])


# Lets it go on from a pose.
func release(pose: ThrongPose) -> void:
	write(pose)
	for setting: String in _held:
		_node.set(setting, _held[setting])
	_held.clear()
	if _node is RigidBody2D:
		_node.linear_velocity = pose.velocity_2d
		_node.angular_velocity = pose.angular_velocity.z
	elif _node is RigidBody3D:
		_node.linear_velocity = pose.velocity
		_node.angular_velocity = pose.angular_velocity


func _turn_above_2d() -> float:
	var above := _node.get_parent() as CanvasItem
	return above.get_global_transform().get_rotation() if above and not _node.top_level else 0.0


func _turn_above_3d() -> Quaternion:
	var above: Node3D = _node.get_parent_node_3d()
	return above.global_basis.get_rotation_quaternion() if above else Quaternion.IDENTITY
