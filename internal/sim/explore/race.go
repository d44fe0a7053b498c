package explore

import (
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// RaceSymptom is all that a run knows of a data race, since the detector only prints where it is.
const RaceSymptom = "data race"

// A report of the detector's begins with a paragraph for each of the two accesses.
var (
	raceReport = regexp.MustCompile(`(?s)={18}\nWARNING: DATA RACE\n(.*?\n)\n(.*?\n)(?:\n|={18})`)
	raceCall   = regexp.MustCompile(`(?m)^  (\S.*)\(\)\n      (.*):(\d+) \+0x`)
)

// LocateRace returns the symptom of the first race that a process has printed, as in
// "data race at a.go:12, b.go:30". It does not depend on which access came first.
func LocateRace(output string) (symptom string, found bool) {
	report := raceReport.FindStringSubmatch(output)
	if report == nil {
		return "", false
	}
	var lines []string
	for _, access := range report[1:] {
		if line := accessLine(access); line != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return RaceSymptom, true
	}
	slices.Sort(lines)
	return RaceSymptom + " at " + strings.Join(slices.Compact(lines), ", "), true
}

// accessLine returns the innermost line of the program's in one paragraph, or else the innermost of all.
// There is none if the detector has lost the stack.
func accessLine(paragraph string) string {
	var stack Stack
	for _, call := range raceCall.FindAllStringSubmatch(paragraph, -1) {
		line, _ := strconv.Atoi(call[3]) // It is all digits.
		stack = append(stack, newFrame(runtime.Frame{Function: call[1], File: call[2], Line: line}))
	}
	if line := stack.Line(); line != "" || len(stack) == 0 {
		return line
	}
	return stack[0].line()
}
