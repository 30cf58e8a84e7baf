class_name Hud
extends CanvasLayer
## The status, the scores and the chat. Names and lines are other players' words, so they are added as text, never as BBCode.

signal typed(text: String)

const KEPT_LINES := 7
const LISTED_PLAYERS := 8

@onready var _entry: LineEdit = %Entry
@onready var _lines: RichTextLabel = %Lines
@onready var _scores: RichTextLabel = %Scores


func _ready() -> void:
	_entry.text_submitted.connect(_on_submitted)
	$Refresh.timeout.connect(_show_scores)


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("chat"):
		_entry.grab_focus()


func _input(event: InputEvent) -> void:
	if is_typing() and event.is_action_pressed("ui_cancel"):
		_on_submitted("")


func is_typing() -> bool:
	return _entry.has_focus()


func show_status(text: String) -> void:
	%Status.text = text


func follow(player: Player) -> void:
	player.sync.said.connect(_add_line.bind(player))


func _add_line(text: String, player: Player) -> void:
	if _lines.get_parsed_text():
		_lines.newline()
	_add_name(_lines, player)
	_lines.add_text("  " + text.strip_escapes().left(_entry.max_length))
	if _lines.get_paragraph_count() > KEPT_LINES:
		_lines.remove_paragraph(0)


func _add_name(label: RichTextLabel, player: Player) -> void:
	label.push_color(Color(player.colour.lightened(0.3), 1))
	label.add_text(player.short_name())
	label.pop()


func _show_scores() -> void:
	var players := get_tree().get_nodes_in_group(Player.GROUP)
	players.sort_custom(func(a: Player, b: Player) -> bool: return [-a.score, a.nickname] < [-b.score, b.nickname])
	_scores.clear()
	for player: Player in players.slice(0, LISTED_PLAYERS):
		if _scores.get_parsed_text():
			_scores.newline()
		_scores.add_text("%d   " % player.score)
		_add_name(_scores, player)
		if player.sync.is_mine:
			_scores.add_text("  (you)")


func _on_submitted(text: String) -> void:
	if text.strip_edges():
		typed.emit(text)
	_entry.clear()
	_entry.release_focus()
	get_viewport().set_input_as_handled()
