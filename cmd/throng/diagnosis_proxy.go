package main

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"time"
)

// settingsTimeout is how long the system has to show its settings.
const settingsTimeout = 2 * time.Second

// A proxySetting is a command that shows a system's settings, and what it prints if they name a proxy or a script
// that picks one.
type proxySetting struct {
	command []string
	isOn    *regexp.Regexp
}

var proxySettings = map[string][]proxySetting{
	"windows": {{
		[]string{"reg", "query", `HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings`},
		regexp.MustCompile(`ProxyEnable\s+REG_DWORD\s+0x1\b|AutoConfigURL\s+REG_SZ[ \t]+\S`),
	}},
	"darwin": {{[]string{"scutil", "--proxy"}, regexp.MustCompile(`\b(HTTPS?|ProxyAutoConfig|ProxyAutoDiscovery)Enable : 1\b`)}},
	"linux": {
		{[]string{"gsettings", "get", "org.gnome.system.proxy", "mode"}, regexp.MustCompile(`'(manual|auto)'`)},
		{[]string{"kreadconfig6", "--file", "kioslaverc", "--group", "Proxy Settings", "--key", "ProxyType"}, regexp.MustCompile(`^[123]\b`)},
	},
}

func systemHasProxy(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, settingsTimeout)
	defer cancel()
	for _, setting := range proxySettings[runtime.GOOS] {
		// A command that is missing or fails prints nothing that matches.
		out, _ := exec.CommandContext(ctx, setting.command[0], setting.command[1:]...).Output() //nolint:gosec // The commands are fixed.
		if setting.isOn.Match(out) {
			return true
		}
	}
	return false
}

// proxyAdvice is for a node that has reached no seed.
func proxyAdvice(ctx context.Context) string {
	const setIt = "set HTTPS_PROXY to http://host:port of the proxy"
	switch {
	case os.Getenv("HTTPS_PROXY")+os.Getenv("HTTP_PROXY")+os.Getenv("https_proxy")+os.Getenv("http_proxy") != "":
		return "A proxy is set. If it gave no reason above, it may pass only port 443, so join through a seed on that port"
	case systemHasProxy(ctx):
		return "This system's settings name a proxy, and Throng does not use those. If the network needs it, " + setIt
	}
	return "If nothing answers, check the address and that the seed's port is open for TCP and UDP." +
		" If this network passes only web traffic, " + setIt + ", even if a browser finds that by itself"
}
