package main

import (
	"fmt"
	"html"
	"os"
	"strings"
)

// writeChart draws the rates and the CPU times as pairs of bars, each pair to a scale of its own.
func writeChart(path string, results []result, names [2]string) error {
	const width, top, rowHeight, barWidth = 860, 56, 36, 190
	colours := [2]string{"#007d9c", "#b4b4b4"}
	var svg strings.Builder
	text := func(x, y int, attributes, s string) {
		fmt.Fprintf(&svg, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, attributes, html.EscapeString(s))
	}
	bar := func(x, y, length, side int) {
		fmt.Fprintf(&svg, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"12\" fill=\"%s\"/>\n", x, y, length, colours[side])
	}
	pair := func(x, y int, both [2]float64, format string) {
		for side, v := range both {
			length := max(1, int(barWidth*v/max(both[0], both[1])))
			bar(x, y+14*side, length, side)
			text(x+length+5, y+14*side+10, ` font-size="11"`, fmt.Sprintf(format, v))
		}
	}

	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
`, width, top+rowHeight*len(results))
	for side, name := range names {
		bar(12+100*side, 22, 12, side)
		text(29+100*side, 33, "", name)
	}
	text(320, 33, ` font-weight="bold"`, "Messages a second")
	text(590, 33, ` font-weight="bold"`, "Client CPU per message")
	for i, r := range results {
		y := top + rowHeight*i
		text(12, y+17, "", r.title)
		pair(320, y, r.rate, "%.0f")
		pair(590, y, r.cpu, "%.1f µs")
	}
	svg.WriteString("</svg>\n")
	return os.WriteFile(path, []byte(svg.String()), 0o644)
}
