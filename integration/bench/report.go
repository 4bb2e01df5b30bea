package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// A result is a workload's medians, ours and then theirs.
type result struct {
	workload
	rate, cpu, p99 [2]float64
}

func summarise(w workload, samples [2][]sample) result {
	medians := func(figure func(sample) float64) (both [2]float64) {
		for i, side := range samples {
			var values []float64
			for _, s := range side {
				values = append(values, figure(s))
			}
			both[i] = median(values)
		}
		return both
	}
	return result{w, medians(sample.rate), medians(sample.cpuPerMessage), medians(sample.p99)}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func ratio(both [2]float64) float64 { return both[0] / both[1] }

// The results are a Markdown table, printed a row at a time.
const rowFormat = "| %-41s | %10s | %10s | %6s | %12s | %12s | %6s | %-18s | %-14s | %-13s |\n"

func printHeading(s settings, ours, theirs string) {
	fmt.Printf("\nMedians of %d rounds of about %s, on %d cores shared with the broker.\n", s.rounds, s.duration, runtime.NumCPU())
	fmt.Printf("Bodies are %d bytes unless stated. Rates are messages a second, and CPU is the client's for each message.\n\n", s.size)
	heading := fmt.Sprintf(rowFormat, "Workload", ours, theirs, "Rate", ours+" CPU", theirs+" CPU", "CPU", "p99 of a call", "Target", "Missed")
	fmt.Print(heading, strings.Map(func(r rune) rune {
		if r == '|' || r == '\n' {
			return r
		}
		return '-'
	}, heading))
}

func (r result) print() {
	p99 := ""
	if r.timesCalls() {
		p99 = fmt.Sprintf("%.0f vs %.0f µs", r.p99[0], r.p99[1])
	}
	var targets, missed []string
	judge := func(what, target string, met bool) {
		if targets = append(targets, target); !met {
			missed = append(missed, what)
		}
	}
	if t := r.target.rate; t > 0 {
		judge("rate", fmt.Sprint(t, "x"), ratio(r.rate) >= t)
	}
	if t := r.target.cpu; t > 0 {
		judge("CPU", strings.TrimSuffix(fraction(t), ".0"), ratio(r.cpu) <= t)
	}
	if r.target.p99 {
		judge("p99", "p99", ratio(r.p99) <= 1)
	}
	fmt.Printf(rowFormat, r.title,
		fmt.Sprintf("%.0f", r.rate[0]), fmt.Sprintf("%.0f", r.rate[1]), fmt.Sprintf("%.2fx", ratio(r.rate)),
		fmt.Sprintf("%.1f µs", r.cpu[0]), fmt.Sprintf("%.1f µs", r.cpu[1]), fraction(ratio(r.cpu)), p99,
		strings.Join(targets, ", "), cmp.Or(strings.Join(missed, " "), "-"))
}

// fraction writes a ratio as "1/4.0" or "1.2x".
func fraction(ratio float64) string {
	if ratio < 1 {
		return fmt.Sprintf("1/%.1f", 1/ratio)
	}
	return fmt.Sprintf("%.3gx", ratio)
}
