// Package errlog writes reports to [log/slog], and to standard error when the
// logger does not take them. Either may be stuck, so neither is called on the
// reporter's goroutine.
package errlog

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
)

// Log keeps reports in order. Its zero value is ready, for any goroutine.
type Log struct {
	// Direct sends reports straight to the real standard error, past any logger. A simulation needs
	// that, since they come at real times. Set it before the first.
	Direct bool

	logger, stderr queue
}

// Print returns once the default logger has the report, or else standard error
// has. A logger that was only late gets it too.
//
// While a logger keeps up, it runs only while Print waits, so it may share state
// with the caller. In a patched build a greenlet's report is logged by another.
func (l *Log) Print(level slog.Level, message string, args ...any) {
	record := slog.NewRecord(time.Now(), level, message, 0)
	record.Add(args...)
	if l.Direct {
		l.write(realStderr, describe(record, ""))
		return
	}
	handler := slog.Default().Handler()
	fallBack := onlyFirst(func(reason any) { l.printToStderr(record, reason) })
	inTime := l.logger.do(func() { handle(handler, record, fallBack) })
	if !inTime {
		fallBack("it is stuck or slow")
	}
}

// handle calls failed if handler returns an error, or does not return.
func handle(handler slog.Handler, record slog.Record, failed func(reason any)) {
	var reason any = "it called runtime.Goexit"
	defer func() {
		if recovered := recover(); recovered != nil {
			reason = recovered
		}
		if reason != nil {
			failed(reason)
		}
	}()
	if ctx := context.Background(); handler.Enabled(ctx, record.Level) {
		reason = handler.Handle(ctx, record)
	} else {
		reason = nil
	}
}

// onlyFirst returns a function that calls fn only the first time. Unlike with sync.Once,
// later callers do not wait.
func onlyFirst(fn func(any)) func(any) {
	var called atomic.Bool
	return func(arg any) {
		if !called.Swap(true) {
			fn(arg)
		}
	}
}

func (l *Log) printToStderr(record slog.Record, reason any) {
	l.write(os.Stderr, describe(record, fmt.Sprintf(" (the logger did not take this: %v)", reason)))
}

// realStderr is os.Stderr before the program can replace it.
var realStderr = os.Stderr

func describe(record slog.Record, remark string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %v %s%s\n", record.Time.Format(time.DateTime), record.Level, record.Message, remark)
	for attr := range record.Attrs {
		fmt.Fprintf(&text, "%s: %v\n", attr.Key, attr.Value)
	}
	return text.String()
}

func (l *Log) write(to *os.File, text string) {
	native.Hide() // a greenlet could not write while its hub is stalled
	defer native.Reveal()
	l.stderr.do(func() { _, _ = io.WriteString(to, text) }) // there is nowhere else to turn
}

// Flush waits for the reports that are late, for as long as they keep moving.
func (l *Log) Flush() {
	l.logger.flush()
	l.stderr.flush()
}
