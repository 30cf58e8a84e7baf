package bindings

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func unpackC(t testing.TB) string {
	return unpack(t, "throng-c-"+runtime.GOOS+"-"+runtime.GOARCH+".zip")
}

// buildC returns the folder of an unpacked library, with a program in it that pkg-config has linked.
func buildC(t testing.TB, source string) string {
	folder := unpackC(t)
	run(t, folder, "sh", "-c", `cc -std=gnu11 -O2 -Wall -Wextra -Werror "$0" $(PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags --libs throng) \
		-lm -Wl,-rpath,'$ORIGIN/lib' -o program`, source)
	return folder
}

func TestCJoinsGo(t *testing.T) { hostGuest(t, buildC(t, testdata(t, "c/guest.c")[0]), "./program") }

func TestCStories(t *testing.T) { run(t, buildC(t, testdata(t, "c/stories.c")[0]), "./program") }

func TestCMistakes(t *testing.T) { run(t, buildC(t, testdata(t, "c/mistakes.c")[0]), "./program") }

func TestCFirstSteps(t *testing.T) {
	folder := unpackC(t)
	run(t, folder, "cmake", "-S", "example", "-B", "build", "-DCMAKE_PREFIX_PATH="+folder)
	run(t, folder, "cmake", "--build", "build")
	twoMeet(t, folder, "build/hello")
	run(t, folder, "c++", "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "-x", "c++", "include/throng.h")
}

// Each call of the header is made with nothing but zeroes, and again with a live node where it takes one.
func TestCRefusesNullEverywhere(t *testing.T) {
	header, err := os.ReadFile("c/throng.h")
	must(t, err)
	program := fmt.Sprintf("#include %q\nstatic throng_room room;\nstatic throng_group group;\nstatic void story(void) {\n", testdata(t, "c/stage.h")[0]) +
		`OK(throng_create_room(ann.node, "a", 0, true, &room)); OK(throng_join_group(ann.node, "a", NULL, 0, &group));` + "\n"
	live := map[string]string{"throng_node": "ann.node", "throng_entity": "ann.avatar", "throng_network": "network", "throng_room": "room", "throng_group": "group"}
	for _, call := range regexp.MustCompile(`(?m)^throng_status (\w+)\((.*)\);`).FindAllStringSubmatch(string(header), -1) {
		var zeroes, nulls []string
		for parameter := range strings.SplitSeq(call[2], ", ") {
			kind := parameter[:strings.LastIndexAny(parameter, " *")+1]
			zeroes, nulls = append(zeroes, "("+kind+"){0}"), append(nulls, "("+kind+"){0}")
			if handle, ok := live[strings.TrimSpace(kind)]; ok {
				nulls[len(nulls)-1] = handle
			}
		}
		program += fmt.Sprintf("{ throng_status s = %s(%s); CHECK(s == THRONG_STALE || s == THRONG_INVALID); }\n", call[1], strings.Join(zeroes, ", "))
		if strings.Contains(call[2], "*") && call[1] != "throng_network_partition" { // An empty side is no mistake.
			program += fmt.Sprintf("{ throng_status s = %s(%s); CHECK(s == THRONG_STALE || s == THRONG_INVALID); }\n", call[1], strings.Join(nulls, ", "))
		}
	}
	source := filepath.Join(t.TempDir(), "nulls.c")
	must(t, os.WriteFile(source, []byte(program+"}\nint main(void) { play(story); }\n"), 0o644))
	run(t, buildC(t, source), "./program")
}

func TestCLeaksNothing(t *testing.T) {
	folder := buildC(t, testdata(t, "c/leaks.c")[0])
	host, _ := newHost(t)
	counts := strings.Fields(run(t, folder, "./program", host.Addr(), strconv.Itoa(*joins)))
	// Pools and the runtime's own threads come and go, so memory gets a margin that does not grow with the joins.
	held := []struct {
		what   string
		margin int
	}{{"handles", 0}, {"blocks", 0}, {"goroutines", 2}, {"files", 0}, {"bytes of Go's heap", 256 << 10}, {"bytes of C's heap", 16 << 10}}
	for i, h := range held {
		before, _ := strconv.Atoi(counts[i])
		after, err := strconv.Atoi(counts[len(held)+i])
		t.Logf("%s: %d, and %d after %d joins", h.what, before, after, *joins)
		if err != nil || after > before+h.margin {
			t.Errorf("%s have grown: %v", h.what, err)
		}
	}
}
