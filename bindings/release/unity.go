package main

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// pluginImporter limits a native library to its platform, in the editor and in a built game.
const pluginImporter = `PluginImporter:
  serializedVersion: 2
  platformData:
  - first:
      Any:
    second:
      enabled: 0
  - first:
      Editor: Editor
    second:
      enabled: 1
      settings:
        CPU: %[1]s
        DefaultValueInitialized: true
        OS: %[2]s
  - first:
      Standalone: %[3]s
    second:
      enabled: 1
      settings:
        CPU: %[1]s
`

var unityEditors = map[string]string{"linux": "Linux", "windows": "Windows", "darwin": "OSX"}

func (r *release) packUnity() error {
	b := r.newBundle("throng-unity")
	b.addFolder("", "csharp")
	importers := map[string]string{}
	platforms := slices.DeleteFunc(slices.Clone(r.platforms), func(p platform) bool { return p.unityOS == "" })
	for _, p := range platforms {
		name := "Runtime/Plugins/" + p.folder() + "/" + p.library("throng")
		b.addFile(name, r.built(p, p.library("throng")))
		importers[name] = fmt.Sprintf(pluginImporter, p.unityCPU, unityEditors[p.os], p.unityOS)
	}
	b.addLicences("Third Party Notices.md", platforms...)

	// Unity ignores what has no .meta file in a package that it cannot write to. A GUID must stay the same in every release.
	for name, file := range b.under("") {
		if !strings.Contains(name, "~") {
			guid := sha256.Sum256([]byte("throng/" + name))
			meta := fmt.Sprintf("fileFormatVersion: 2\nguid: %x\n%s", guid[:16], importers[name])
			if file.Mode.IsDir() {
				meta += "folderAsset: yes\n"
			}
			b.add(name+".meta", []byte(meta))
		}
	}
	return b.tarball()
}
