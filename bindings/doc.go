// Package bindings holds Throng for other languages: C in c, Godot in godot, and C# in csharp. Command release packs them.
//
// Its tests use those archives from outside the checkout, as a game would. They skip unless THRONG_DIST names the folder
// that release has written. It imports nothing.
package bindings
