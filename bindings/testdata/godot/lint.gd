extends SceneTree
# Loads every script. With override.cfg, GDScript's warnings are errors, but for signals that only another class emits.


func _initialize() -> void:
	var folders: Array[String] = ["res://"]
	for folder in folders:
		for inner in DirAccess.get_directories_at(folder):
			folders.append(folder.path_join(inner))
		for file in DirAccess.get_files_at(folder):
			if file.ends_with(".gd"):
				load(folder.path_join(file))
	print("passed")
	quit()
