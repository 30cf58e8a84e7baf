package operator_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const alertsFile, dashboardFile = "../deploy/alerts.yml", "../deploy/dashboard.json"

func TestTheDashboardAndTheAlertsUseMetricsThatExist(t *testing.T) {
	metrics := adminStart(t, "").expect(http.StatusOK, "GET /metrics", "")
	for _, path := range []string{alertsFile, dashboardFile} {
		used := regexp.MustCompile(`\b((?:throng|go)_\w+)(?:\{(outcome="\w+"))?`).FindAllStringSubmatch(string(storeBytes(t, path)), -1)
		for _, metric := range used {
			if !regexp.MustCompile(`\n` + metric[1] + `[ {]` + metric[2]).MatchString(metrics) {
				t.Errorf("%s uses %s, which an operator lacks", path, metric[0])
			}
		}
		if len(used) == 0 {
			t.Errorf("%s uses no metric", path)
		}
	}
}

func TestPrometheusTakesTheAlertsAndTheDashboardsQueries(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("it needs promtool, from Debian's prometheus")
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	storeMust(t, json.Unmarshal(storeBytes(t, dashboardFile), &dashboard))
	queries, path := "groups:\n- name: dashboard\n  rules:\n", filepath.Join(t.TempDir(), "queries.yml")
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			queries += fmt.Sprintf("  - {record: panel%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	storeMust(t, os.WriteFile(path, []byte(queries), 0o600))
	if said, err := exec.CommandContext(t.Context(), "promtool", "check", "rules", alertsFile, path).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, said)
	}
}
