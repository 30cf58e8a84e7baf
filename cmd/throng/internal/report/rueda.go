package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A RuedaCase is a row of Table 1 in the paper of Rueda et al. on a distributed simulator for peer-to-peer worlds.
type RuedaCase struct {
	Name, Start, Move string
	// Awareness rates in percent, by size.
	kw10, von [3]float64
}

// RuedaSizes are those of that table.
var RuedaSizes = []int{100, 500, 1000}

// RuedaCases are its rows.
var RuedaCases = []RuedaCase{
	{"UNF-CCP", "uniform", "ccp", [3]float64{90.9, 95.9, 96.1}, [3]float64{90.8, 94.1, 92.1}},
	{"UNF-HPA", "uniform", "hpa", [3]float64{85.5, 85.9, 96.0}, [3]float64{79.4, 63.8, 92.5}},
	{"UNF-HPN", "uniform", "hpn", [3]float64{81.8, 92.0, 98.2}, [3]float64{89.3, 81.1, 93.6}},
	{"SKW-CCP", "skewed", "ccp", [3]float64{92.7, 97.5, 96.8}, [3]float64{98.2, 92.0, 96.3}},
	{"SKW-HPA", "skewed", "hpa", [3]float64{88.7, 91.8, 97.9}, [3]float64{90.3, 83.0, 88.5}},
	{"SKW-HPN", "skewed", "hpn", [3]float64{88.7, 94.5, 98.0}, [3]float64{89.7, 79.4, 91.2}},
	{"CLS-CCP", "clustered", "ccp", [3]float64{96.4, 96.8, 97.6}, [3]float64{85.4, 87.7, 94.6}},
	{"CLS-HPA", "clustered", "hpa", [3]float64{90.9, 93.5, 94.4}, [3]float64{88.6, 77.3, 89.4}},
	{"CLS-HPN", "clustered", "hpn", [3]float64{90.9, 96.4, 98.7}, [3]float64{92.4, 84.8, 94.7}},
}

// A RuedaCell names one figure of that table.
type RuedaCell struct {
	Start, Move, Method string
	Size                int
}

// Rueda puts each method's full_awareness beside the paper's figures, for some of RuedaSizes. It is given as the values of each
// seed that has been run.
func Rueda(sizes []int, methods []string, measured map[RuedaCell][]float64) string {
	row := func(name, size string, cells []string, paper ...any) string {
		line := fmt.Sprintf("%-8s %5s", name, size)
		for i, cell := range cells {
			line += fmt.Sprintf(" %*s", max(len(methods[i]), 7), cell)
		}
		return line + fmt.Sprintf("  | %5v %5v %5v", paper...)
	}
	lines := []string{"Awareness rate in percent", row("", "Peers", methods, "KW10", "VON", "COVER")}
	for i, size := range RuedaSizes {
		for _, c := range RuedaCases {
			var cells []string
			for _, method := range methods {
				cell := "-"
				// Rounding must not turn a near miss into 100.
				if mean := spreadOf(measured[RuedaCell{c.Start, c.Move, method, size}]).mean; !math.IsNaN(mean) {
					cell = fmt.Sprintf("%.2f", math.Floor(mean*1e4+1e-9)/100)
				}
				cells = append(cells, cell)
			}
			if slices.Contains(sizes, size) {
				lines = append(lines, row(c.Name, fmt.Sprint(size), cells, fmt.Sprintf("%.1f", c.kw10[i]), fmt.Sprintf("%.1f", c.von[i]), 100))
			}
		}
	}
	return strings.Join(lines, "\n") + `

Left of the bar: measured on the virtual network, in a scenario that fills in what the paper leaves open. The rivals are
reconstructed; see docs/rivals.md. Right of it: Table 1 of Rueda et al., each the mean of 10 runs on real machines.
`
}
