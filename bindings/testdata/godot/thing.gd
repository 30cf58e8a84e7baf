extends Node3D

var health := 100
var speed := 1.5
var title := &"nobody"
var items: Array[int] = []
var path := PackedVector2Array()
@warning_ignore("untyped_declaration")
var loose = 1
var secret := "unsent"
