class_name ThrongResult
extends RefCounted
## What an awaited call of Throng's has come to.

signal _finished

var status := Throng.Status.OK
## The status in words.
var error := ""
## What was asked for, if anything.
var value: Variant

var ok: bool:
	get:
		return status == Throng.Status.OK


func _finish(outcome: Throng.Status, message := "", result: Variant = null) -> ThrongResult:
	status = outcome
	error = message
	value = result
	_finished.emit()
	return self
