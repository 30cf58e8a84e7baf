@tool
extends RefCounted
# The properties that a ThrongSync keeps in step. A path is "property" of its parent, or "Child:property".

# Those of Godot's own that games often want. The pose has its own way.
const _USUAL: Array[String] = ["visible", "modulate", "scale", "text", "frame", "animation", "flip_h", "value", "emitting"]

var _root: Node
# The last value that was sent for each path.
var _sent := {}


func _init(root: Node, paths: Array[String]) -> void:
	_root = root
	for path in paths:
		var problem := _problem(root, path)
		if problem:
			push_error("Throng: " + problem)
		elif path:
			_sent[path] = null


# Returns the values that differ from those of the last call.
func changes() -> Dictionary:
	var found := {}
	for path: String in _sent:
		var holder := _holder(_root, path)
		var value: Variant = holder.get_indexed(_property(path)) if holder else null
		if typeof(value) != typeof(_sent[path]) or value != _sent[path]:
			found[path] = value
			_sent[path] = _copy(value)
	return found


# A peer can send anything, so only a listed path is set, and only to a value of its type.
func apply(path: String, value: Variant) -> void:
	var holder := _holder(_root, path) if path in _sent else null
	if holder == null:
		return
	var property := _property(path)
	var present: Variant = holder.get_indexed(property)
	if not _is_finite(value):
		return
	if typeof(value) != typeof(present) and _is_untyped(holder, property):
		holder.set_indexed(property, value)
	elif value == null and typeof(present) >= TYPE_DICTIONARY:
		# That is how Go sends a slice or a map that it has never filled.
		holder.set_indexed(property, Throng.fit({} if present is Dictionary else type_convert([], typeof(present)), present))
	else:
		holder.set_indexed(property, Throng.fit(value, present))


# A setter may use its script's @onready variables, which are set only just before _ready.
func has_setter(path: String) -> bool:
	var holder := _holder(_root, path) if path in _sent else null
	return holder != null and holder.has_method("@%s_setter" % _property(path))


static func choices(root: Node) -> PackedStringArray:
	var found := PackedStringArray()
	for node: Node in [root] + root.find_children("*"):
		var start := "" if node == root else "%s:" % root.get_path_to(node)
		for name in _script_variables(node):
			found.append(start + name)
		for property in node.get_property_list():
			if property.name in _USUAL:
				found.append(start + property.name)
	return found


static func problems(root: Node, paths: Array[String]) -> PackedStringArray:
	var found := PackedStringArray()
	for path in paths:
		if _problem(root, path):
			found.append(_problem(root, path))
	return found


static func _problem(root: Node, path: String) -> String:
	if path.is_empty():
		return ""
	var holder := _holder(root, path)
	var name := _property(path).get_as_property_path().get_subname(0)
	if holder == null or not (name in holder or name in _script_variables(holder)):
		return '%s has no property "%s" to keep in step.' % [root.name, path]
	return ""


# In the editor, a node has only those of its script's variables that are exported.
static func _script_variables(node: Node) -> PackedStringArray:
	var names := PackedStringArray()
	if node.get_script() and not node is ThrongSync:
		for property: Dictionary in node.get_script().get_script_property_list():
			if property.usage & PROPERTY_USAGE_SCRIPT_VARIABLE and property.type != TYPE_OBJECT:
				names.append(property.name)
	return names


static func _holder(root: Node, path: String) -> Node:
	return root.get_node_or_null(path.get_slice(":", 0)) if ":" in path else root


static func _property(path: String) -> NodePath:
	return NodePath(path.substr(path.find(":") + 1))


static func _is_untyped(holder: Node, property: NodePath) -> bool:
	for described in holder.get_property_list():
		if described.name == String(property):
			return described.type == TYPE_NIL
	return false


static func _is_finite(value: Variant) -> bool:
	match typeof(value):
		TYPE_FLOAT:
			return is_finite(value)
		TYPE_VECTOR2, TYPE_VECTOR3, TYPE_QUATERNION:
			return value.is_finite()
		TYPE_COLOR:
			return is_finite(value.r + value.g + value.b + value.a)
		TYPE_ARRAY:
			return value.all(_is_finite)
		TYPE_DICTIONARY:
			return value.values().all(_is_finite)
	return true


static func _copy(value: Variant) -> Variant:
	if value is Array or value is Dictionary:
		return value.duplicate(true)
	return value.duplicate() if typeof(value) > TYPE_ARRAY else value
