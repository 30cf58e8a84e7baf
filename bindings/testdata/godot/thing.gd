extends Node3D

var health := 100
var speed := 1.5
var title := &"nobody"
var items: Array[int] = []
var path := PackedVector2Array()
@warning_ignore("untyped_declaration")
var loose = 1
var secret := "unsent"
var rows: Array[PackedInt32Array] = []
var level := 0:
	set(value):
		level = value
		label.font_size = 10 + value

@onready var label: Label3D = $Label
